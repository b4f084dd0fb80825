// result = a bᵀ. A thread owns one result, and walks along a row of a and a row of b.
//
// Bound by loads: there are two for each multiplication, and a warp's 32 values of b lie in 32
// different sectors. Like every rung, it sums in fp32 and rounds once, on the store.
#include "kernels/matmul/ladder/tiles.cuh"

namespace dither::kernels::ladder {
namespace {

constexpr int kSide = 32;

__global__ void multiply(DITHER_ARGS Matmul args) {
  const Tile<kSide> tile(args.result);
  const int row = tile.row + threadIdx.y, col = tile.col + threadIdx.x;
  if (!inside(args.result, row, col)) return;
  const bf16* a = args.a.at<bf16>({0, row});
  const bf16* b = args.b.at<bf16>({0, col});
  float sum = 0;
  for (int k = 0; k < args.a.cols; ++k) sum += __bfloat162float(a[k]) * __bfloat162float(b[k]);
  store_value(args.result, row, col, sum);
}

}  // namespace

void thread_per_result(const Cuda& cuda, const Matmul& args) {
  launch_tiles<kSide>(cuda, multiply, args, args, dim3(kSide, kSide));
}

}  // namespace dither::kernels::ladder
