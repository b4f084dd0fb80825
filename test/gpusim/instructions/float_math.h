// Where PTX asks for more than the host's library promises.
#pragma once

#include <cmath>

#include "test/gpusim/decode/lanewise.h"

namespace gpusim {

// A NaN loses to a number, and -0 is less than +0.
template <class T>
T minimum(T a, T b) {
  const T equal = from_cell<T>(to_cell(a) | to_cell(b));
  return a == b ? equal : a < b || std::isnan(b) ? a : b;
}

template <class T>
T maximum(T a, T b) {
  return -minimum(-a, -b);
}

// A 16-bit result goes through f32, where rounding to nearest could land on a tie that the exact
// value, `nearest + error`, is not on. Of that value's two neighbours, the odd one is never a tie.
inline float round_to_odd(float nearest, long double error) {
  if (error == 0 || !std::isfinite(nearest) || to_cell(nearest) % 2 == 1) return nearest;
  return std::nextafter(nearest, error > 0 ? INFINITY : -INFINITY);
}

}  // namespace gpusim
