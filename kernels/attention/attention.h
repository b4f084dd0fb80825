// out = softmax(q kᵀ / √head_dim) v, for each image and head, without a mask. The scores are never
// stored: the backward pass computes them again, from q, k and each row's log-sum.
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

// The shape of `log_sums` and `deltas`. Rows are padded so that a tile never reads past them.
inline Shape attention_statistics(const Shape& out, Index head_dim) {
  return {out.batch, out.cols / head_dim, round_up(out.rows, 128)};
}

// On CUDA a block keeps some tokens, and all stream past them this many at a time.
constexpr int kStreamedTokens = 32;

// Of one product such as q kᵀ, over all images and heads. A tile that is partly empty costs the
// same.
inline double attention_product_flops(const Shape& out, Index kept = 1, Index streamed = 1) {
  const Index scores = round_up(out.rows, kept) * round_up(out.rows, streamed);
  return 2.0 * static_cast<double>(out.batch * out.cols) * static_cast<double>(scores);
}

struct Attention {
  static constexpr const char* kName = "attention";
  static constexpr Source kSource{"attention", "forward.cu"};
  static constexpr int kKeptTokens = 128;
  In qkv;        // [images, tokens, 3·width], a row ordered (q/k/v, head, dim)
  Out out;       // [images, tokens, width]
  Out log_sums;  // fp32: log₂ Σ exp(score), for each query; absent if no backward pass follows
  Index head_dim;

  double needed_flops() const { return 2 * attention_product_flops(out); }
  double flops(const Cpu&) const { return needed_flops(); }
  double flops(const Cuda&) const {
    return 2 * attention_product_flops(out, kKeptTokens, kStreamedTokens);
  }
};

struct AttentionBackward {
  static constexpr const char* kName = "attention_backward";
  static constexpr Source kSource{"attention", "backward.cu"};
  static constexpr int kKeptTokens = 64;
  In qkv, out, log_sums, d_out;
  Out deltas;  // fp32 scratch: out · d_out, for each query
  Out d_qkv;
  Index head_dim;

  double needed_flops() const { return 4 * attention_product_flops(out); }
  double flops(const Cpu&) const { return 5 * attention_product_flops(out); }
  double flops(const Cuda&) const {
    return 7 * attention_product_flops(out, kKeptTokens, kStreamedTokens);
  }
};

void run(const Cpu&, const Attention& args);
void run(const Cpu&, const AttentionBackward& args);
void run(const Cuda& cuda, const Attention& args);
void run(const Cuda& cuda, const AttentionBackward& args);

}  // namespace dither::kernels
