#pragma once

#include "kernels/ada_norm/ada_norm.h"

namespace dither::kernels {

struct alignas(8) Moments {
  float mean;
  float inverse_deviation;

  DITHER_PORTABLE float normalise(float x) const { return (x - mean) * inverse_deviation; }
};

// E[x²] − E[x]² saves a second sum. It cancels badly only where the mean is so far above the
// deviation that bf16 has lost the differences already.
DITHER_PORTABLE Moments moments_from_sums(float sum, float squares, float per_column, Norm norm) {
  const float mean = norm.centred ? sum * per_column : 0;
  return {mean, inverse_sqrt(fmaxf(squares * per_column - mean * mean, 0) + norm.epsilon)};
}

DITHER_PORTABLE float add_gated(float x, float gate, float branch) { return x + gate * branch; }

DITHER_PORTABLE float modulate(float normal, float shift, float scale) {
  return normal * (1 + scale) + shift;
}

// Takes a row's gradient back through a norm, given two sums over the row.
struct NormGradient {
  float inverse_deviation, mean_gradient, mean_product;

  // `sum` is Σ d_normal, and `product` is Σ d_normal · normal.
  DITHER_PORTABLE NormGradient(float inverse, bool centred, float sum, float product, float share)
      : inverse_deviation(inverse),
        mean_gradient(centred ? sum * share : 0),
        mean_product(product * share) {}

  DITHER_PORTABLE float operator()(float normal, float d_normal) const {
    return inverse_deviation * (d_normal - mean_gradient - normal * mean_product);
  }
};

}  // namespace dither::kernels
