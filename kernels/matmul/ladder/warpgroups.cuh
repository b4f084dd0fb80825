// The rungs on wgmma: two warpgroups, each of which owns 64 rows of the tile.
#pragma once

#include "kernels/core/hopper/roles.cuh"
#include "kernels/core/hopper/wgmma.cuh"
#include "kernels/matmul/ladder/tiles.cuh"

namespace dither::kernels::ladder {

using namespace hopper;

constexpr int kGroupThreads = kConsumerWarps * kWarp;
constexpr int kBoxes = kTileSide / kBox;
static_assert(kTileDepth == kBox && kBoxes == kConsumers);

struct BoxStage {
  Box a[kBoxes], b[kBoxes];
};
using GroupSums = Piece[kBoxes];

// It goes on by itself until wait_for_products.
__device__ inline void start_product(GroupSums& sums, const BoxStage& stage, int warp) {
  using Along = Operand<Sum::along_rows>;
  begin_products(sums);
  add_product<kBoxes>(sums, Along(&stage.a[warp / kGroupWarps]), Along(stage.b));
  commit_products();
}

__device__ inline void store_sums(const Out& result, Tile<kTileSide> tile, GroupSums& sums,
                                  int warp) {
#pragma unroll
  for (int i = 0; i < kBoxes; ++i) {
    each_pair([&](int pair, int slot) {
      store_pair(result, tile.row + warp * kPieceRows + slot_row(slot),
                 tile.col + i * kBox + pair_col(pair), sums[i][pair]);
    });
  }
}

// For the rungs that load by TMA.
struct Mapped {
  TensorMap a, b;
  Out result;
  int steps;

  explicit Mapped(const Matmul& args)
      : a(map_boxes(args.a)),
        b(map_boxes(args.b)),
        result(args.result),
        steps(static_cast<int>(ceil_div(args.a.cols, kBox))) {}

  __device__ void load(BoxStage& stage, Tile<kTileSide> tile, int step, Barrier& full) const {
#pragma unroll
    for (int i = 0; i < kBoxes; ++i) {
      load_box(&stage.a[i], a, {0, tile.row + i * kBox, step * kBox}, full);
      load_box(&stage.b[i], b, {0, tile.col + i * kBox, step * kBox}, full);
    }
  }
};

}  // namespace dither::kernels::ladder
