#include <numeric>

#include "kernels/core/parallel.h"
#include "kernels/sum/sum.h"

namespace dither::kernels {

void run(const Cpu&, const SumSquares& args) {
  sum_each_slice(args.values, args.partials, [&](Place start, Index length) {
    const float* values = args.values.at<float>(start);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index i = 0; i < length; ++i) sum += values[i] * values[i];
    return sum;
  });
}

void run(const Cpu&, const Sum& args) {
  for (Index row = 0; row < args.terms.rows; ++row) {
    const float* terms = args.terms.at<float>({0, row});
    const double sum = std::accumulate(terms, terms + args.terms.cols, 0.0);
    args.totals.at<float>()[row] = static_cast<float>(args.root ? std::sqrt(sum) : sum);
  }
}

}  // namespace dither::kernels
