// The two stages of a norm, in fp32. In the first a block owns a slice, and memory is the bound. In
// the second a block owns a row of partial sums, which is 16,384 times less to read.
#include "kernels/core/reduce.cuh"
#include "kernels/sum/sum.h"

namespace dither::kernels {
namespace {

__global__ void sum_squares(DITHER_ARGS SumSquares args) {
  sum_slice(args.values, args.partials, [&](Place place) {
    Pack values = load(args.values.at<float>(place));
    if (args.origin) {
      const Pack origin = load(args.origin.at<float>(place));
      values = make_pack([&](int i) { return values[i] - origin[i]; });
    }
    return dot(values, values);
  });
}

__global__ void sum_rows(DITHER_ARGS Sum args) {
  const float* terms = args.terms.at<float>({0, blockIdx.x});
  float sum = 0;
#pragma unroll 4
  for (int i = threadIdx.x; i < args.terms.cols; i += kBlock) sum += terms[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) args.totals.at<float>()[blockIdx.x] = sum;
}

// A thread owns a pack of the result.
__global__ void sum_parts(DITHER_ARGS SumParts args) {
  Place place;
  if (!find_pack(args.result, place)) return;
  Pack sum = args.addend ? load(args.addend.at<float>(place)) : Pack{};
#pragma unroll 4
  for (int part = 0; part < args.parts.batch; ++part) {
    const Pack term = load(args.parts.at<float>({part, place.row, place.col}));
    sum = make_pack([&](int i) { return sum[i] + term[i]; });
  }
  store(args.result.at<float>(place), sum);
}

}  // namespace

void run(const Cuda& cuda, const SumSquares& args) {
  require_packs(args.kName, DType::f32, {args.values, args.origin});
  launch(cuda, sum_squares, args, slice_count(args.values));
}

void run(const Cuda& cuda, const Sum& args) { launch(cuda, sum_rows, args, args.terms.rows); }

void run(const Cuda& cuda, const SumParts& args) {
  require_packs(args.kName, DType::f32, {args.parts, args.addend, args.result});
  launch_packs(cuda, sum_parts, args, args.result);
}

}  // namespace dither::kernels
