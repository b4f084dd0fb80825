#pragma once

#include "kernels/core/portable.h"

namespace dither::kernels {

DITHER_PORTABLE float sigmoid(float x) {
#ifdef __CUDA_ARCH__
  return __fdividef(1, 1 + __expf(-x));
#else
  return 1 / (1 + expf(-x));
#endif
}

struct ValueAndSlope {
  float value;
  float slope;
};

DITHER_PORTABLE ValueAndSlope silu(float x) {
  const float s = sigmoid(x);
  return {x * s, s * (1 + x * (1 - s))};
}

}  // namespace dither::kernels
