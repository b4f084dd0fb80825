// qkv = x weightᵀ, with qk_rope.h's norm and rotation applied to q and k before they are stored.
#pragma once

#include "kernels/matmul/tiling.h"

namespace dither::kernels {

struct MatmulQkRope : OnHopperGemm<MatmulQkRope> {
  static constexpr const char* kName = "matmul_qk_rope";
  static constexpr Source kSource{"qk_rope", "hopper.cu"};
  In x, weight;     // a row of x for each token of each image
  In rotations;     // fp32 [1, tokens, width]
  Out qkv;          // rows like x's
  Out inverse_rms;  // fp32, 2·heads in a row; absent if no backward pass follows
  Index head_dim;
  Schedule schedule;

  Tiling tiling() const { return {schedule, qkv, x.cols}; }
};

void run(const Cuda& cuda, const MatmulQkRope& args);

}  // namespace dither::kernels
