#include "models/patchify.h"

#include "kernels/core/parallel.h"

namespace dither {
namespace {

// Calls visit(index in the images, index in the patches) for each value.
template <class Visit>
void for_each_value(Index images, PatchGrid grid, const Visit& visit) {
  parallel_for(images * grid.tokens(), [&](Index row) {
    const Index image = row / grid.tokens();
    const auto token = static_cast<int>(row % grid.tokens());
    for (int value = 0; value < grid.values(); ++value) {
      visit(image * grid.image_values() + grid.pixel(token, value),
            row * grid.padded_values() + value);
    }
  });
}

}  // namespace

std::vector<float> to_patches(std::span<const float> images, PatchGrid grid) {
  const Index count = std::ssize(images) / grid.image_values();
  std::vector<float> patches(grid.shape(count).elements());
  for_each_value(count, grid, [&](Index pixel, Index value) { patches[value] = images[pixel]; });
  return patches;
}

std::vector<float> to_images(std::span<const float> patches, PatchGrid grid) {
  const Index count = std::ssize(patches) / grid.shape(1).elements();
  std::vector<float> images(count * grid.image_values());
  for_each_value(count, grid, [&](Index pixel, Index value) { images[pixel] = patches[value]; });
  return images;
}

}  // namespace dither
