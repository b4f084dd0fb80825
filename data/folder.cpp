// Class folders, and flat folders. Files are taken in sorted order, so a seed gives the same
// batches on any file system.
#include <algorithm>
#include <cctype>
#include <fstream>
#include <map>
#include <optional>

#include "data/dataset.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

// Whatever its case.
bool is_one_of(const fs::path& word, std::initializer_list<std::string_view> words) {
  std::string lower = word.string();
  for (char& letter : lower) letter = static_cast<char>(std::tolower(letter));
  return std::ranges::find(words, lower) != words.end();
}

// A usual extension is believed, which spares opening a million files. Any other file is looked at.
bool is_image_file(const fs::path& file) {
  if (is_one_of(file.extension(), {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif"})) return true;
  if (!fs::is_regular_file(file)) return false;
  std::string start(12, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return looks_like_image(start);
}

struct Listing {
  std::vector<std::string> images, folders;
};

Listing list(const fs::path& folder) {
  Listing listing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with('.') || name == "__MACOSX" || name == "@eaDir") continue;
    if (entry.is_directory()) {
      listing.folders.push_back(entry.path().string());
    } else if (is_image_file(entry.path())) {
      listing.images.push_back(entry.path().string());
    }
  }
  std::ranges::sort(listing.images);
  std::ranges::sort(listing.folders);
  return listing;
}

void add_images_below(const fs::path& folder, std::vector<std::string>& images) {
  const Listing listing = list(folder);
  images.insert(images.end(), listing.images.begin(), listing.images.end());
  for (const std::string& inner : listing.folders) add_images_below(inner, images);
}

// The WordNet id that leads a name such as n01440764_2708.JPEG, or nothing.
std::string leading_class(const fs::path& file) {
  const std::string name = file.filename().string();
  const bool leads = name.size() > 9 && name[0] == 'n' &&
                     name.find_first_not_of("0123456789", 1) == 9 && name[9] == '_';
  return leads ? name.substr(0, 9) : "";
}

using Classes = std::map<std::string, std::vector<std::string>>;

Classes classes_of_flat_folder(const std::vector<std::string>& images) {
  Classes classes;
  for (const std::string& image : images) classes[leading_class(image)].push_back(image);
  if (classes.size() > 1 && classes.contains("")) {
    fail("{} has no class at the start of its name, as the other images have", classes[""].front());
  }
  return classes;
}

// A folder named "train" is a split, or else one class among others, as in CIFAR-100.
std::optional<fs::path> training_split(const Listing& top) {
  std::optional<fs::path> train;
  bool held_out = false;
  for (const fs::path folder : top.folders) {
    if (is_one_of(folder.filename(), {"train", "training"})) train = folder;
    held_out |= is_one_of(folder.filename(), {"val", "valid", "validation", "test", "testing"});
  }
  if (!train || held_out || !list(*train).folders.empty()) return train;
  const bool among_classes = std::ranges::any_of(top.folders, [&](const fs::path& folder) {
    return folder != *train && !list(folder).images.empty();
  });
  return among_classes ? std::nullopt : train;
}

Classes find_classes(const fs::path& root) {
  const Listing top = list(root);
  if (const std::optional<fs::path> split = training_split(top)) return find_classes(*split);
  Classes classes;
  for (const std::string& folder : top.folders) {
    add_images_below(folder, classes[folder]);
    if (classes[folder].empty()) classes.erase(folder);
  }
  if (classes.empty()) return classes_of_flat_folder(top.images);
  if (!top.images.empty()) {
    fail("{} holds both images ({}) and class folders ({}); move one kind out", root.string(),
         top.images.front(), classes.begin()->first);
  }
  return classes;
}

class FolderDataset final : public Dataset {
 public:
  explicit FolderDataset(const fs::path& root) {
    std::int32_t label = 0;
    for (auto& [key, images] : find_classes(root)) {
      labels_.insert(labels_.end(), images.size(), label++);
      std::move(images.begin(), images.end(), std::back_inserter(files_));
    }
    require(!files_.empty(), "{} holds no JPEG, PNG, WebP, BMP or GIF images and no IDX files",
            root.string());
  }

  Image read(Index i) const override { return decode_image(read_file(files_[i])); }
  std::string name(Index i) const override { return files_[i]; }

 private:
  std::vector<std::string> files_;
};

}  // namespace

std::unique_ptr<Dataset> open_image_folder(const fs::path& folder) {
  return std::make_unique<FolderDataset>(folder);
}

}  // namespace dither
