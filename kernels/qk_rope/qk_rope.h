// RMSNorm over each head of q and of k, and then RoPE, in place:
//
//   n = u / √(mean(u²) + ε);   (n₂ⱼ, n₂ⱼ₊₁) is turned by the angle θ[token, head, j]
//
// A rotation keeps lengths and products, so the backward pass can work from the result and needs
// no copy of the input.
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

struct QkRope {
  static constexpr const char* kName = "qk_rope";
  static constexpr Source kSource{"qk_rope"};
  Out qk;           // [images, tokens, 2·width]: q's heads, then k's
  In rotations;     // fp32 [1, tokens, width]: (cos θ, sin θ) for each pair
  Out inverse_rms;  // fp32 [images, tokens, 2·heads]; absent if no backward pass follows
  Index head_dim;
};

struct QkRopeBackward {
  static constexpr const char* kName = "qk_rope_backward";
  static constexpr Source kSource{"qk_rope"};
  In qk;  // the forward result
  In rotations;
  In inverse_rms;
  Out d_qk;  // the result's gradient becomes the input's
  Index head_dim;
};

void run(const Cpu&, const QkRope& args);
void run(const Cpu&, const QkRopeBackward& args);
void run(const Cuda& cuda, const QkRope& args);
void run(const Cuda& cuda, const QkRopeBackward& args);

}  // namespace dither::kernels
