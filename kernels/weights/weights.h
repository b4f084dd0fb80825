// How every optimizer ends: the new weight, its moving average and its bf16 copy, in one pass.
#pragma once

#include "kernels/core/view.h"

namespace dither::kernels {

// What changes from step to step. It lives in device memory, so one graph serves every step.
struct UpdateScalars {
  float adam_rate;          // divided by the first moment's bias correction
  float adam_inverse_root;  // 1 / √(the second moment's bias correction)
  float muon_rate;
  float ema_rate;  // 1 − decay; at 1 the average is the weight itself
};

// Views of one shape.
struct WeightUpdate {
  Out master;   // fp32
  Out ema;      // fp32
  Out rounded;  // bf16; absent on the CPU
  In scalars;   // one UpdateScalars

  DITHER_PORTABLE const UpdateScalars& now() const { return *scalars.at<UpdateScalars>(); }
};

DITHER_PORTABLE float moving_average(float average, float weight, float rate) {
  return rate == 1 ? weight : average + rate * (weight - average);
}

}  // namespace dither::kernels
