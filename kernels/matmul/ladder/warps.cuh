// The rungs on mma.sync: four warps, each of which owns 32 rows of the tile.
#pragma once

#include "kernels/core/tile.cuh"
#include "kernels/matmul/ladder/tiles.cuh"

namespace dither::kernels::ladder {

constexpr int kWarpRows = 32;
constexpr int kWarpThreads = kTileSide / kWarpRows * kWarp;

using OperandTile = SharedTile<kTileSide, kTileDepth>;
using WarpSums = WarpTile<kWarpRows, kTileSide>;

__device__ inline void store_sums(const Out& result, Tile<kTileSide> tile, WarpSums& sums) {
  sums.each([&](float sum, int slot, int part) {
    if (part % 2 == 1) return;
    store_pair(result, tile.row + warp_id() * kWarpRows + sums.row_of(slot),
               tile.col + sums.col_of(part), {sum, sums(slot, part + 1)});
  });
}

}  // namespace dither::kernels::ladder
