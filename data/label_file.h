// A table of images and their labels, as docs/data.md describes it.
#pragma once

#include <span>
#include <unordered_map>

#include "data/labels.h"
#include "engine/files.h"

namespace dither {

class LabelFile {
 public:
  // One that names no image.
  LabelFile() = default;
  // `path` is named in errors.
  LabelFile(std::string_view bytes, std::string path);

  // For how many splits it has been the source of labels.
  int uses() const { return uses_; }

  // The labels of a split, or none if the file names none of its images. A line names an image if
  // it has all of its path from `folder` on, or more, with or without the extension.
  Labels label(std::span<const std::string> images, std::string_view folder);

 private:
  struct Line {
    std::string label;
    Index number;
    bool taken = false;
  };
  void add(std::string_view image, std::string_view label, Index number);
  Line* find(std::string_view image, std::string_view folder);

  std::string path_;
  std::unordered_map<std::string, Line> lines_;
  int uses_ = 0;
};

}  // namespace dither
