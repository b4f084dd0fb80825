// Attention on Hopper, for sequences so short that a head fits in shared memory.
#pragma once

#include "kernels/attention/attention.h"
#include "kernels/matmul/tiling.h"

namespace dither::kernels {

// Fewer cost as much as this many.
constexpr int kShortTokens = 256;

struct ShortAttention : Attention {
  static constexpr Source kSource{"attention", "hopper_forward.cu"};

  double flops(const Cuda&) const {
    return 2 * attention_product_flops(out, kKeptTokens, kShortTokens);
  }
};

// d_out = d_projected weight, and the δ = out · d_out of each query, which attention's backward
// pass starts from. The matrices have a row for each token of each image.
struct MatmulDeltas : OnHopperGemm<MatmulDeltas> {
  static constexpr const char* kName = "matmul_deltas";
  static constexpr Source kSource{"attention", "hopper_deltas.cu"};
  In d_projected, weight, out;
  Out d_out;
  Out deltas;  // fp32 [images, heads, tokens]
  Schedule schedule;

  Tiling tiling() const { return {schedule, out, d_projected.cols}; }
};

// The backward pass of attention, and then that of qk_rope.h. q and k must be normalised: no mask
// keeps the weight of a key past the end from overflowing, only the bound on their scores.
struct ShortAttentionBackward {
  static constexpr const char* kName = "attention_qk_rope_backward";
  static constexpr Source kSource{"attention", "hopper_backward.cu"};
  In qkv, d_out;
  In log_sums, deltas;  // fp32 [images, heads, tokens]
  In rotations, inverse_rms;
  Out d_qkv;
  Index head_dim;

  double needed_flops() const { return 4 * attention_product_flops(d_out); }
  double flops(const Cuda&) const {
    return 5 * attention_product_flops(d_out, kShortTokens, kShortTokens);
  }
};

void run(const Cuda& cuda, const ShortAttention& args);
void run(const Cuda& cuda, const MatmulDeltas& args);
void run(const Cuda& cuda, const ShortAttentionBackward& args);

}  // namespace dither::kernels
