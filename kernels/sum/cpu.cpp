#include <numeric>

#include "kernels/core/parallel.h"
#include "kernels/sum/sum.h"

namespace dither::kernels {

void run(const Cpu&, const SumSquares& args) {
  sum_each_slice(args.values, args.partials, [&](Place start, Index length) {
    const float* values = args.values.at<float>(start);
    const float* origin = args.origin ? args.origin.at<float>(start) : nullptr;
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index i = 0; i < length; ++i) {
      const float value = origin == nullptr ? values[i] : values[i] - origin[i];
      sum += value * value;
    }
    return sum;
  });
}

void run(const Cpu&, const Sum& args) {
  for (Index row = 0; row < args.terms.rows; ++row) {
    const float* terms = args.terms.at<float>({0, row});
    const double sum = std::accumulate(terms, terms + args.terms.cols, 0.0);
    args.totals.at<float>()[row] = static_cast<float>(sum);
  }
}

}  // namespace dither::kernels
