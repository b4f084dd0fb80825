#pragma once

#include <cmath>
#include <vector>

namespace dither {

template <class Number>
bool all_finite(const std::vector<Number>& values) {
  // Counted, since a loop that can end early is not vectorised.
  std::size_t others = 0;
  for (const Number value : values) others += std::isfinite(value) ? 0 : 1;
  return others == 0;
}

}  // namespace dither
