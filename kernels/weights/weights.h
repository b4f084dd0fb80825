// How every optimizer begins and ends: with the gradient, perhaps clipped; and with the new weight,
// its moving average and its bf16 copy, in one pass.
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

// What changes from step to step. It lives in device memory, so one graph serves every step.
struct UpdateScalars {
  float adam_rate;          // divided by the first moment's bias correction
  float adam_inverse_root;  // 1 / √(the second moment's bias correction)
  float muon_rate;
  float ema_rate;  // 1 − decay; at 1 the average is the weight itself
  float schedule;  // the share of their peaks that the rates have
};

struct Clipping {
  In squared_norm;  // of all gradients; absent if they are not clipped
  float limit = 0;

  DITHER_PORTABLE float factor() const {
    return squared_norm ? fminf(limit / (sqrtf(*squared_norm.at<float>()) + 1e-6F), 1) : 1;
  }
};

// Views of one shape.
struct WeightUpdate {
  Out master;       // fp32
  Out ema;          // fp32
  Out rounded;      // bf16; absent on the CPU
  In scalars;       // one UpdateScalars
  float decay = 0;  // the share of a weight that a step at the peak rate takes off

  DITHER_PORTABLE const UpdateScalars& now() const { return *scalars.at<UpdateScalars>(); }
};

DITHER_PORTABLE float moving_average(float average, float weight, float rate) {
  return rate == 1 ? weight : average + rate * (weight - average);
}

struct Descent {
  float kept, ema_rate;

  DITHER_PORTABLE explicit Descent(const WeightUpdate& weights)
      : kept(1 - weights.now().schedule * weights.decay), ema_rate(weights.now().ema_rate) {}

  DITHER_PORTABLE bool reads_average() const { return ema_rate != 1; }
  DITHER_PORTABLE void operator()(float& master, float& average, float step) const {
    master = kept * master - step;
    average = moving_average(average, master, ema_rate);
  }
};

// A further moving average, in a pass of its own. All are fp32.
struct Average {
  static constexpr const char* kName = "average";
  static constexpr Source kSource{"weights"};
  In master;
  In rate;  // one value
  Out average;
};

void run(const Cpu&, const Average& args);
void run(const Cuda& cuda, const Average& args);

}  // namespace dither::kernels
