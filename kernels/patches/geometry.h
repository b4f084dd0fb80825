#pragma once

#include "kernels/core/view.h"

namespace dither {

// How an image [3, size, size] is cut into tokens. Patches run row by row over the grid; inside one
// the order is channel, row, column.
struct PatchGrid {
  int image_size;
  int patch_size;

  DITHER_PORTABLE int side() const { return image_size / patch_size; }
  DITHER_PORTABLE int tokens() const { return side() * side(); }
  DITHER_PORTABLE int values() const { return 3 * patch_size * patch_size; }
  DITHER_PORTABLE Index image_values() const { return Index{3} * image_size * image_size; }
  // A token's row ends in zeros, so that products keep their tensor cores at any patch size.
  DITHER_PORTABLE int padded_values() const { return static_cast<int>(round_up(values(), kTile)); }
  Shape shape(Index images) const { return {images, tokens(), padded_values()}; }

  // Where in the image a token's value comes from.
  DITHER_PORTABLE int pixel(int token, int value, bool flipped = false) const {
    const int line = value / patch_size;
    const int y = token / side() * patch_size + line % patch_size;
    const int x = token % side() * patch_size + value % patch_size;
    return (line / patch_size * image_size + y) * image_size + (flipped ? image_size - 1 - x : x);
  }
};

}  // namespace dither
