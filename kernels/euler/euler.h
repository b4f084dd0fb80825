// One step of the sampler, or a blend of two of its values:
// state += fraction · (prediction − state)
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

struct EulerStep {
  static constexpr const char* kName = "euler_step";
  static constexpr Source kSource{"euler"};
  In prediction;  // an activation, or fp32
  In fraction;    // one fp32
  Out state;      // fp32, because small steps would vanish in bf16
};

void run(const Cpu&, const EulerStep& args);
void run(const Cuda& cuda, const EulerStep& args);

}  // namespace dither::kernels
