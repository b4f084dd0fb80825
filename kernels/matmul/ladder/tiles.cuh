// What the rungs have in common: each block owns one square tile of the result.
#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/core/pack.cuh"
#include "kernels/matmul/ladder/ladder.h"

namespace dither::kernels::ladder {

template <int kSide, class Params>
void launch_tiles(const Cuda& cuda, void (*kernel)(Params), const Params& params,
                  const Matmul& args, dim3 threads, int shared_bytes = 0) {
  const MatmulOptions& options = args.options;
  require_packs(args.kName, DType::bf16, {args.a, args.b, args.result});
  require_that(args.kName,
               options.transpose_b && !options.transpose_a && options.alpha == 1 && !args.addend &&
                   args.result.batch == 1,
               "a rung computes only a bᵀ, of one matrix");
  launch(cuda, args.kName, kernel, params,
         ceil_div(args.result.rows, kSide) * ceil_div(args.result.cols, kSide), threads,
         shared_bytes);
}

// The block's first row of the result, and so of a; and its first column, which is a row of b.
template <int kSide>
struct Tile {
  int row, col;

  __device__ explicit Tile(const Shape& result) {
    const auto across = static_cast<unsigned>(ceil_div(result.cols, kSide));
    row = blockIdx.x / across * kSide;
    col = blockIdx.x % across * kSide;
  }
};

__device__ inline bool inside(const Shape& matrix, int row, int col) {
  return row < matrix.rows && col < matrix.cols;
}

// Zero past an edge, which adds nothing to a sum.
__device__ inline float value_at(const In& matrix, int row, int col) {
  return inside(matrix, row, col) ? __bfloat162float(*matrix.at<bf16>({0, row, col})) : 0;
}

__device__ inline void store_value(const Out& result, int row, int col, float value) {
  if (inside(result, row, col)) *result.at<bf16>({0, row, col}) = __float2bfloat16(value);
}

// Tensor cores leave each lane with pairs of neighbours.
__device__ inline void store_pair(const Out& result, int row, int col, float2 pair) {
  if (!inside(result, row, col)) return;
  *reinterpret_cast<std::uint32_t*>(result.at<bf16>({0, row, col})) =
      round_pair<bf16>(pair.x, pair.y);
}

// From the fourth rung on, a step brings kTileSide × kTileDepth values of each operand.
constexpr int kTileSide = 128;
constexpr int kTileDepth = 64;

// Calls copy(row, col, source, present) for each of this thread's packs of such a tile.
template <int kThreads, class Copy>
__device__ void each_pack(const In& matrix, int first_row, int depth, Copy copy) {
  constexpr int kPacks = kTileDepth / kPack;
  const int col = threadIdx.x % kPacks * kPack;
#pragma unroll
  for (int pass = 0; pass < kTileSide; pass += kThreads / kPacks) {
    const int row = pass + threadIdx.x / kPacks;
    const bool present = inside(matrix, first_row + row, depth + col);
    copy(row, col, matrix.at<bf16>(present ? Place{0, first_row + row, depth + col} : Place{}),
         present);
  }
}

}  // namespace dither::kernels::ladder
