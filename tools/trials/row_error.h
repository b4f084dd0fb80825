#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/core/portable.h"

namespace dither {

// The worst L2 error of any one row of `length` values, so that a single wrong row shows. It is
// relative to that row or to a typical one, whichever is larger, since a row can cancel to nothing.
template <class Number>
double worst_row_error(const std::vector<Number>& got, const std::vector<Number>& expected,
                       Index length) {
  std::vector<double> errors(expected.size() / length), sizes(errors.size());
#pragma omp parallel for if (expected.size() > 1 << 20)
  for (std::size_t row = 0; row < errors.size(); ++row) {
    for (std::size_t i = row * length; i < (row + 1) * length; ++i) {
      const double right = expected[i];
      errors[row] += (got[i] - right) * (got[i] - right);
      sizes[row] += right * right;
    }
  }
  const double typical =
      std::accumulate(sizes.begin(), sizes.end(), 0.0) / static_cast<double>(sizes.size());
  double worst = 0;
  for (std::size_t row = 0; row < errors.size(); ++row) {
    if (std::isnan(errors[row])) return INFINITY;
    if (errors[row] > 0)
      worst = std::max(worst, std::sqrt(errors[row] / std::max(sizes[row], typical)));
  }
  return worst;
}

}  // namespace dither
