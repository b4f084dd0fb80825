// What the GPU's attention kernels have in common.
#pragma once

#include "kernels/core/portable.h"
#include "kernels/core/ptx.cuh"

namespace dither::kernels {

enum Part { kQ, kK, kV };

template <int kHeadDim>
constexpr float kScale = kHeadDim == 64 ? 0.125F : 0.125F / std::numbers::sqrt2_v<float>;

// Softmax works in base 2, which the hardware has; the change of base joins the scale.
template <int kHeadDim>
constexpr float kScaleLog2 = kScale<kHeadDim>* std::numbers::log2e_v<float>;

// exp(scale · score) / 2^offset
template <int kHeadDim>
__device__ float softmax_weight(float score, float offset) {
  return ptx::exp2(score * kScaleLog2<kHeadDim> - offset);
}

// A score's gradient, but for the scale, from that of its weight.
__device__ inline float score_gradient(float weight, float d_weight, float delta) {
  return weight * (d_weight - delta);
}

}  // namespace dither::kernels
