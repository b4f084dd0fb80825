// The two stages of a norm, in fp32. In the first a block owns a slice, and memory is the bound. In
// the second a block owns a row of partial sums, which is 16,384 times less to read.
#include "kernels/core/reduce.cuh"
#include "kernels/sum/sum.h"

namespace dither::kernels {
namespace {

__global__ void sum_squares(DITHER_ARGS SumSquares args) {
  sum_slice(args.values, args.partials, [&](Place place) {
    const Pack values = load(args.values.at<float>(place));
    return dot(values, values);
  });
}

__global__ void sum_rows(DITHER_ARGS Sum args) {
  const float* terms = args.terms.at<float>({0, blockIdx.x});
  float sum = 0;
#pragma unroll 4
  for (int i = threadIdx.x; i < args.terms.cols; i += kBlock) sum += terms[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) args.totals.at<float>()[blockIdx.x] = args.root ? sqrtf(sum) : sum;
}

}  // namespace

void run(const Cuda& cuda, const SumSquares& args) {
  require_packs(args.kName, DType::f32, {args.values});
  launch(cuda, sum_squares, args, slice_count(args.values));
}

void run(const Cuda& cuda, const Sum& args) { launch(cuda, sum_rows, args, args.terms.rows); }

}  // namespace dither::kernels
