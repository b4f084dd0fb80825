// loss[i] = weights[i] · Σ (prediction[i] − target[i])², as partial sums. A loss is where the
// backward pass begins, so the same pass writes its gradient.
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

struct SquaredError {
  static constexpr const char* kName = "squared_error";
  static constexpr Source kSource{"squared_error"};
  In prediction;  // [examples, 1, values]
  In target;      // the same, in fp32
  In weights;     // fp32 [examples, 1, 1]
  Out partials;   // fp32, slice_count(prediction), dense
  Out d_prediction;
};

void run(const Cpu&, const SquaredError& args);
void run(const Cuda& cuda, const SquaredError& args);

}  // namespace dither::kernels
