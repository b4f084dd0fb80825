//   m ← β₁ m + (1 − β₁) g;   v ← β₂ v + (1 − β₂) g²;   W ← W − rate · factor · m̂ / (√v̂ + ε)
//
// m̂ and v̂ are bias-corrected. All views have one shape and, but for the rounded copy, are fp32.
#pragma once

#include "kernels/core/context.h"
#include "kernels/weights/weights.h"

namespace dither::kernels {

struct AdamConstants {
  float beta1 = 0.9F;
  float beta2 = 0.95F;
  float epsilon = 1e-10F;
};

struct Adam {
  static constexpr const char* kName = "adam";
  static constexpr Source kSource{"adam"};
  In gradient;
  Out first, second;  // m and v
  WeightUpdate weights;
  AdamConstants constants;
  float factor;  // muP's, for these weights
};

void run(const Cpu&, const Adam& args);
void run(const Cuda& cuda, const Adam& args);

}  // namespace dither::kernels
