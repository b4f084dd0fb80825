// features = [cos(1000·t·f), sin(1000·t·f)], with fᵢ = 10000^(−i/128) for i < 128.
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

constexpr int kTimeFrequencies = 128;
constexpr int kTimeFeatures = 2 * kTimeFrequencies;

struct TimeFeatures {
  static constexpr const char* kName = "time_features";
  static constexpr Source kSource{"timestep"};
  In t;          // fp32 [images, 1, 1]
  Out features;  // [images, 1, kTimeFeatures]
};

void run(const Cpu&, const TimeFeatures& args);
void run(const Cuda& cuda, const TimeFeatures& args);

}  // namespace dither::kernels
