#pragma once

#include "kernels/core/portable.h"

namespace dither::kernels {

DITHER_PORTABLE float qk_inverse_rms(float mean_square) {
  return inverse_sqrt(mean_square + 0x1p-23F);
}

DITHER_PORTABLE void rotate(float& even, float& odd, float cosine, float sine) {
  const float turned = even * cosine - odd * sine;
  odd = even * sine + odd * cosine;
  even = turned;
}

DITHER_PORTABLE void qk_rope(float& even, float& odd, float inverse_rms, float cosine, float sine) {
  rotate(even, odd, cosine * inverse_rms, sine * inverse_rms);
}

// `mean_product` is the mean of y · d_y over the head, y being the forward result.
DITHER_PORTABLE void qk_rope_gradient(float& d_even, float& d_odd, float y_even, float y_odd,
                                      float mean_product, float inverse_rms, float cosine,
                                      float sine) {
  d_even -= y_even * mean_product;
  d_odd -= y_odd * mean_product;
  qk_rope(d_even, d_odd, inverse_rms, cosine, -sine);
}

}  // namespace dither::kernels
