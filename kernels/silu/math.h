#pragma once

#include "kernels/core/portable.h"
#ifdef __CUDACC__
#include "kernels/core/ptx.cuh"
#endif

namespace dither::kernels {

// On a GPU these are one instruction each, which leaves out results below the normal range.
DITHER_PORTABLE float reciprocal(float x) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}

DITHER_PORTABLE float exp_of_negative(float x) {
#ifdef __CUDA_ARCH__
  return ptx::exp2(-std::numbers::log2e_v<float> * x);
#else
  return expf(-x);
#endif
}

DITHER_PORTABLE float sigmoid(float x) { return reciprocal(1 + exp_of_negative(x)); }

struct ValueAndSlope {
  float value;
  float slope;
};

DITHER_PORTABLE ValueAndSlope silu(float x) {
  const float s = sigmoid(x);
  return {x * s, s * (1 + x * (1 - s))};
}

}  // namespace dither::kernels
