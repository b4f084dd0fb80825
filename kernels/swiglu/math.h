#pragma once

#include "kernels/silu/math.h"

namespace dither::kernels {

DITHER_PORTABLE float swiglu(float value, float gate) { return value * silu(gate).value; }

DITHER_PORTABLE void swiglu_gradient(float value, float gate, float d_y, float& d_value,
                                     float& d_gate) {
  const ValueAndSlope opening = silu(gate);
  d_value = d_y * opening.value;
  d_gate = d_y * value * opening.slope;
}

}  // namespace dither::kernels
