#pragma once

#include "kernels/timestep/timestep.h"

namespace dither::kernels {

DITHER_PORTABLE float time_frequency(int i) {
  constexpr float kLog10000 = 4 * std::numbers::ln10_v<float>;
  return expf(-kLog10000 * static_cast<float>(i) / kTimeFrequencies);
}

DITHER_PORTABLE float time_feature(float t, int column) {
  const float angle = 1000 * t * time_frequency(column % kTimeFrequencies);
  // Whole turns are taken off in double, so that nothing is lost beyond the angle's own rounding.
  const double exact = angle * (std::numbers::inv_pi / 2);
  const auto turns = static_cast<float>(exact - rint(exact));
  return column < kTimeFrequencies ? cos_turns(turns) : sin_turns(turns);
}

}  // namespace dither::kernels
