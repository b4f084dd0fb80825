//   m ← β₁ m + (1 − β₁) g;   v ← β₂ v + (1 − β₂) g²;   W ← W − rate · factor · m̂ / (√v̂ + ε)
//
// m̂ and v̂ are bias-corrected. All views have one shape and, but for the rounded copy, are fp32.
#pragma once

#include "kernels/core/context.h"
#include "kernels/weights/weights.h"

namespace dither::kernels {

struct AdamConstants {
  float beta1, beta2;
  float rest1, rest2;  // 1 − β, which fp32 could not work out from a β near 1
  float epsilon;
};

struct Adam {
  static constexpr const char* kName = "adam";
  static constexpr Source kSource{"adam"};
  In gradient;
  Out first, second;  // m and v
  WeightUpdate weights;
  AdamConstants constants;
  float factor;  // muP's, for these weights
  Clipping clipping;
  Out gradient_squares;  // optional: Σ g² of each slice, dense
};

void run(const Cpu&, const Adam& args);
void run(const Cuda& cuda, const Adam& args);

}  // namespace dither::kernels
