// Between whole images and patches, on the host, for what enters or leaves a model in fp32.
#pragma once

#include <span>
#include <vector>

#include "kernels/patches/geometry.h"

namespace dither {

// [n, 3, size, size] to grid.shape(n)
std::vector<float> to_patches(std::span<const float> images, PatchGrid grid);
std::vector<float> to_images(std::span<const float> patches, PatchGrid grid);

}  // namespace dither
