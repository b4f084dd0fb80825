#pragma once

#include "kernels/weights/weights.h"

namespace dither::kernels {

// Subtracts step(i) from the weight i places after `start`, for i < length.
template <class Step>
void descend(const WeightUpdate& weights, Place start, Index length, const Step& step) {
  float* master = weights.master.at<float>(start);
  float* ema = weights.ema.at<float>(start);
  const float rate = weights.now().ema_rate;
#pragma omp simd
  for (Index i = 0; i < length; ++i) {
    master[i] -= step(i);
    ema[i] = moving_average(ema[i], master[i], rate);
  }
}

}  // namespace dither::kernels
