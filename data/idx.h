// IDX, as in MNIST: 0, 0, a type code, the rank, big-endian 32-bit dimensions, then the values.
#pragma once

#include "data/dataset.h"

namespace dither {

// Whether this is named like an IDX file of images, such as train-images-idx3-ubyte.gz, or is a
// folder that holds one.
bool holds_idx_images(const fs::path& path);

Data open_idx(const fs::path& path);

}  // namespace dither
