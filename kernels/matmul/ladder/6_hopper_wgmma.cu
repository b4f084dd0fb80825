// Four warps start one wgmma of 64 × 128 × 16, which reads its operands from shared memory itself.
// It wants them swizzled instead of padded, and it reads by another path than threads write by, so
// a fence comes between.
//
// Bound by the copies: every thread works out eight addresses a step, and checks each for an edge.
#include "kernels/matmul/ladder/warpgroups.cuh"

namespace dither::kernels::ladder {
namespace {

using Stages = BoxStage[2];

__device__ void start_filling(Box* boxes, const In& matrix, int first_row, int depth) {
  each_pack<kGroupThreads>(
      matrix, first_row, depth, [&](int row, int col, const bf16* source, bool present) {
        ptx::cp_async(boxes[row / kBox].pack(row % kBox, col / kPack), source, present);
      });
}

__global__ void __launch_bounds__(kGroupThreads) multiply(DITHER_ARGS Matmul args) {
  auto& stages = swizzled_storage<Stages>();
  const Tile<kTileSide> tile(args.result);
  const int warp = uniform_warp();
  const auto fetch = [&](BoxStage& stage, int depth) {
    start_filling(stage.a, args.a, tile.row, depth);
    start_filling(stage.b, args.b, tile.col, depth);
  };
  GroupSums sums;
  fetch(stages[0], 0);
#pragma unroll 1
  for (int depth = 0, now = 0; depth < args.a.cols; depth += kBox, now ^= 1) {
    ptx::cp_async_wait_all();
    cuda::ptx::fence_proxy_async(cuda::ptx::space_shared);
    __syncthreads();
    if (depth + kBox < args.a.cols) fetch(stages[now ^ 1], depth + kBox);
    start_product(sums, stages[now], warp);
    wait_for_products<0>(sums);
  }
  store_sums(args.result, tile, sums, warp);
}

}  // namespace

void wgmma(const Cuda& cuda, const Matmul& args) {
  launch_tiles<kTileSide>(cuda, multiply, args, args, kGroupThreads, sizeof(Stages));
}

}  // namespace dither::kernels::ladder
