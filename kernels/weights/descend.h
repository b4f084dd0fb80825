#pragma once

#include "kernels/weights/weights.h"

namespace dither::kernels {

// Subtracts step(i) from the weight i places after `start`, for i < length.
template <class Step>
void descend(const WeightUpdate& weights, Place start, Index length, const Step& step) {
  float* master = weights.master.at<float>(start);
  float* ema = weights.ema.at<float>(start);
  const Descent descent(weights);
#pragma omp simd
  for (Index i = 0; i < length; ++i) descent(master[i], ema[i], step(i));
}

}  // namespace dither::kernels
