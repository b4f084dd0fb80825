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

// A gate that can be divided by. It changes y by less than 2⁻⁶¹ of the value.
DITHER_PORTABLE float off_zero(float gate) { return fabsf(gate) < 0x1p-60F ? 0x1p-60F : gate; }

// The same gradient from y instead of the value, as value · silu′(gate) = y · (1/gate + 1 −
// σ(gate)). Floating point keeps y's relative precision, however small the gate is.
DITHER_PORTABLE void swiglu_gradient_from_result(float y, float gate, float d_y, float& d_value,
                                                 float& d_gate) {
  const float s = sigmoid(gate);
  d_value = d_y * (gate * s);
  d_gate = d_y * (y * (reciprocal(gate) + (1 - s)));
}

}  // namespace dither::kernels
