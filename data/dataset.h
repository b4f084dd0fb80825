#pragma once

#include <memory>
#include <string>

#include "data/image.h"

namespace dither {

// Labelled images that any thread can read in any order.
class Dataset {
 public:
  virtual ~Dataset() = default;

  Index size() const { return std::ssize(labels_); }
  Index classes() const;
  std::int32_t label(Index i) const { return labels_[i]; }

  // Throws an Error if the image cannot be read.
  virtual Image read(Index i) const = 0;
  // For messages.
  virtual std::string name(Index i) const = 0;

 protected:
  std::vector<std::int32_t> labels_;
};

// The training images of class folders, a flat folder, or IDX files. docs/data.md has the layouts.
std::unique_ptr<Dataset> open_dataset(const fs::path& path);

std::unique_ptr<Dataset> open_image_folder(const fs::path& folder);

// Whether this is named like an IDX file of images, such as train-images-idx3-ubyte.gz.
bool is_idx_images(const fs::path& file);
std::unique_ptr<Dataset> open_idx(const fs::path& images);

}  // namespace dither
