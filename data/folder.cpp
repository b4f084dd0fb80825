#include "data/folder.h"

#include <algorithm>

#include "data/text.h"

namespace dither {
namespace {

Listing list(const std::string& folder) try {
  Listing listing;
  std::map<std::string, const char*> strays;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder + '/')) {
    const std::string& path = entry.path().native();
    if (is_hidden(last_name(path))) {
      strays[path] = "hidden";
    } else if (entry.is_directory()) {
      listing.folders.push_back(path);
    } else if (is_image_file(path)) {
      listing.images.push_back(path);
    } else {
      strays[path] = "not an image";
    }
  }
  std::ranges::sort(listing.images);
  std::ranges::sort(listing.folders);
  for (const auto& [path, why] : strays) listing.strays.add(path, why);
  return listing;
} catch (const fs::filesystem_error& error) {
  fail("cannot list {}: {}", folder, error.code().message());
}

class FolderDataset final : public Dataset {
 public:
  explicit FolderDataset(FileSplit split) : files_(std::move(split.images)) {
    labels = std::move(split.labels);
  }

  std::string file(Index i) const override {
    const fs::path path = files_[i];
    std::error_code missing;  // which read_file reports
    const std::uintmax_t bytes = fs::file_size(path, missing);
    if (!missing) require_image_fits(static_cast<Index>(bytes));
    try {
      return read_file(path);
    } catch (const fs::filesystem_error& error) {
      fail("{}", error.code().message());
    }
  }
  std::string name(Index i) const override { return files_[i]; }

 private:
  std::vector<std::string> files_;
};

}  // namespace

bool is_image_file(const std::string& file) {
  return has_image_extension(file) || looks_like_image(start_of_file(file, kSignatureBytes));
}

Data open_image_folder(const fs::path& folder, LabelFile& label_file) {
  // In full, since a label file may have any part of an image's path.
  FileLayout layout = find_layout(list, fs::canonical(folder), label_file);
  Data data{Findings(layout), std::make_unique<FolderDataset>(std::move(layout.train))};
  if (layout.validation)
    data.validation = std::make_unique<FolderDataset>(std::move(*layout.validation));
  return data;
}

}  // namespace dither
