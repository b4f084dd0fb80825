// One mma.sync multiplies 16 × 16 values by 16 × 8 for a whole warp. The operands stay in bf16 and
// move in packs, since ldmatrix takes rows of 16 bytes. core/tile.cuh has the fragments' layout.
//
// Bound by latency: the tensor cores stand idle while the next tiles come from memory.
#include "kernels/matmul/ladder/warps.cuh"

namespace dither::kernels::ladder {
namespace {

__device__ void fill(OperandTile& tile, const In& matrix, int first_row, int depth) {
  each_pack<kWarpThreads>(matrix, first_row, depth,
                          [&](int row, int col, const bf16* source, bool present) {
                            *reinterpret_cast<uint4*>(&tile.at[row][col]) =
                                present ? *reinterpret_cast<const uint4*>(source) : uint4{};
                          });
}

__global__ void __launch_bounds__(kWarpThreads) multiply(DITHER_ARGS Matmul args) {
  __shared__ OperandTile a, b;
  const Tile<kTileSide> tile(args.result);
  WarpSums sums;
#pragma unroll 1
  for (int depth = 0; depth < args.a.cols; depth += kTileDepth) {
    fill(a, args.a, tile.row, depth);
    fill(b, args.b, tile.col, depth);
    __syncthreads();
    add_product_transposed(sums, a, warp_id() * kWarpRows, b);
    __syncthreads();
  }
  store_sums(args.result, tile, sums);
}

}  // namespace

void tensor_cores(const Cuda& cuda, const Matmul& args) {
  launch_tiles<kTileSide>(cuda, multiply, args, args, kWarpThreads);
}

}  // namespace dither::kernels::ladder
