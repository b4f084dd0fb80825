// Two stages take turns. cp.async fills one, without passing through registers, while the warps
// multiply the other. One barrier then says both that a stage is full and that the other is free.
//
// Bound by shared memory: every warp carries all of b's tile into its registers.
#include "kernels/matmul/ladder/warps.cuh"

namespace dither::kernels::ladder {
namespace {

struct Stage {
  OperandTile a, b;
};
using Stages = Stage[2];

__device__ void start_filling(OperandTile& tile, const In& matrix, int first_row, int depth) {
  each_pack<kWarpThreads>(matrix, first_row, depth,
                          [&](int row, int col, const bf16* source, bool present) {
                            ptx::cp_async(&tile.at[row][col], source, present);
                          });
}

__global__ void __launch_bounds__(kWarpThreads) multiply(DITHER_ARGS Matmul args) {
  auto& stages = shared_storage<Stages>();
  const Tile<kTileSide> tile(args.result);
  const auto fetch = [&](Stage& stage, int depth) {
    start_filling(stage.a, args.a, tile.row, depth);
    start_filling(stage.b, args.b, tile.col, depth);
  };
  WarpSums sums;
  fetch(stages[0], 0);
#pragma unroll 1
  for (int depth = 0, now = 0; depth < args.a.cols; depth += kTileDepth, now ^= 1) {
    ptx::cp_async_wait_all();
    __syncthreads();
    if (depth + kTileDepth < args.a.cols) fetch(stages[now ^ 1], depth + kTileDepth);
    add_product_transposed(sums, stages[now].a, warp_id() * kWarpRows, stages[now].b);
  }
  store_sums(args.result, tile, sums);
}

}  // namespace

void pipeline(const Cuda& cuda, const Matmul& args) {
  launch_tiles<kTileSide>(cuda, multiply, args, args, kWarpThreads, sizeof(Stages));
}

}  // namespace dither::kernels::ladder
