#include "data/dataset.h"

#include <algorithm>
#include <map>

#include "kernels/core/error.h"

namespace dither {

Index Dataset::classes() const { return *std::max_element(labels_.begin(), labels_.end()) + 1; }

std::unique_ptr<Dataset> open_dataset(const fs::path& path) {
  require(fs::exists(path), "the data path {} does not exist", path.string());
  if (!fs::is_directory(path)) {
    require(is_idx_images(path), "{} is neither a folder nor an IDX file of images", path.string());
    return open_idx(path);
  }

  // By name without the extension, so that a file and its gzipped twin count once.
  std::map<fs::path, fs::path> idx_files, training_files;
  for (const fs::path& file : fs::directory_iterator(path)) {
    if (!is_idx_images(file)) continue;
    const fs::path name = file.extension() == ".gz" ? file.stem() : file.filename();
    idx_files[name] = file;
    if (name.string().find("train") != std::string::npos) training_files[name] = file;
  }
  if (idx_files.empty()) return open_image_folder(path);
  const auto& candidates = training_files.empty() ? idx_files : training_files;
  require(candidates.size() == 1, "{} holds several IDX files of images; name the one to train on",
          path.string());
  return open_idx(candidates.begin()->second);
}

}  // namespace dither
