// How a tree of files, on a disk or in archives, falls into splits and classes. Files are taken in
// sorted order, so a seed gives the same batches on any file system.
#pragma once

#include "data/dataset.h"
#include "data/label_file.h"

namespace dither {

// In the order of preference: a test split is held out only where there is no validation split.
enum class SplitKind { train, validation, test, none };
SplitKind split_named(std::string_view word);

// What systems leave behind, such as .DS_Store and __MACOSX.
bool is_hidden(std::string_view name);
bool has_image_extension(std::string_view path);

// What one folder holds, as sorted paths that start with the folder's and a slash.
struct Listing {
  std::vector<std::string> images, folders;
  Skipped strays;
};
using List = std::function<Listing(const std::string& folder)>;

struct FileSplit {
  std::vector<std::string> images;
  Labels labels;
};

struct FileLayout : Findings {
  FileSplit train;
  std::optional<FileSplit> validation;
};

FileLayout find_layout(const List& list, const std::string& root, LabelFile& label_file);

}  // namespace dither
