// The block loads 32 × 32 values of each operand into shared memory, and 32 threads use each.
// Neighbouring threads now load neighbouring values, so no sector is wasted.
//
// Bound by shared memory, which is still read twice for each multiplication.
#include "kernels/matmul/ladder/tiles.cuh"

namespace dither::kernels::ladder {
namespace {

constexpr int kSide = 32;

__global__ void __launch_bounds__(kSide* kSide) multiply(DITHER_ARGS Matmul args) {
  // The spare column puts a column's 32 values into 32 banks.
  __shared__ float a[kSide][kSide + 1], b[kSide][kSide + 1];
  const Tile<kSide> tile(args.result);
  const int y = threadIdx.y, x = threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int depth = 0; depth < args.a.cols; depth += kSide) {
    a[y][x] = value_at(args.a, tile.row + y, depth + x);
    b[y][x] = value_at(args.b, tile.col + y, depth + x);
    __syncthreads();  // the tiles are full
#pragma unroll
    for (int k = 0; k < kSide; ++k) sum += a[y][k] * b[x][k];
    __syncthreads();  // every thread has left them
  }
  store_value(args.result, tile.row + y, tile.col + x, sum);
}

}  // namespace

void shared_tiles(const Cuda& cuda, const Matmul& args) {
  launch_tiles<kSide>(cuda, multiply, args, args, dim3(kSide, kSide));
}

}  // namespace dither::kernels::ladder
