// A thread owns 8 × 8 results: every 16th row and column of a tile of 128 × 128. Its 16 reads of
// shared memory feed 64 multiplications, and the larger tile loads a quarter as much.
//
// Bound by the fp32 units, which have a fifteenth of an H100's tensor cores' rate.
#include "kernels/matmul/ladder/tiles.cuh"

namespace dither::kernels::ladder {
namespace {

constexpr int kOwn = 8, kApart = 16, kSide = kOwn * kApart;
constexpr int kStep = kWarp;

__global__ void __launch_bounds__(kBlock) multiply(DITHER_ARGS Matmul args) {
  __shared__ float a[kSide][kStep + 1], b[kSide][kStep + 1];
  const Tile<kSide> tile(args.result);
  const int y = threadIdx.x / kApart, x = threadIdx.x % kApart;
  float sums[kOwn][kOwn] = {};
#pragma unroll 1
  for (int depth = 0; depth < args.a.cols; depth += kStep) {
    for (int row = warp_id(); row < kSide; row += kBlock / kWarp) {
      a[row][lane_id()] = value_at(args.a, tile.row + row, depth + lane_id());
      b[row][lane_id()] = value_at(args.b, tile.col + row, depth + lane_id());
    }
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < kStep; ++k) {
      // Unrolled, so that the sums are registers and each value is read once.
#pragma unroll
      for (int n = 0; n < kOwn * kOwn; ++n) {
        const int i = n / kOwn, j = n % kOwn;
        sums[i][j] += a[y + i * kApart][k] * b[x + j * kApart][k];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int n = 0; n < kOwn * kOwn; ++n) {
    const int i = n / kOwn, j = n % kOwn;
    store_value(args.result, tile.row + y + i * kApart, tile.col + x + j * kApart, sums[i][j]);
  }
}

}  // namespace

void register_tiles(const Cuda& cuda, const Matmul& args) {
  launch_tiles<kSide>(cuda, multiply, args, args, kBlock);
}

}  // namespace dither::kernels::ladder
