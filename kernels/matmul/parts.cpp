#include "kernels/matmul/hopper.h"

namespace dither::kernels {

// The card is a constant, so that the order of a sum depends on the shapes alone.
Index parts_to_fill_card(Tiling tiling) {
  constexpr Index kClusters = 66;
  // A tile of partial sums goes to memory and back in the time of about this many steps.
  constexpr Index kStepsPerPartialTile = 16;
  const Index tiles = tiling.tiles();
  const auto cost = [&](Index parts) {
    tiling.parts = parts;
    return ceil_div(tiles * parts, kClusters) *
           (tiling.steps() + (parts > 1 ? kStepsPerPartialTile : 0));
  };
  Index best = 1;
  for (Index parts = 2; parts <= kClusters; ++parts) {
    if (cost(parts) < cost(best)) best = parts;
  }
  return best;
}

}  // namespace dither::kernels
