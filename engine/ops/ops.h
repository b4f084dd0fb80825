// The differentiable ops. Values are [images, tokens, width], or [images, 1, width] for what an
// image has one of. Each op's file has its shape check, its forward and its backward.
//
// C++ leaves the order of sibling arguments open, so never call two ops there.
#pragma once

#include <algorithm>
#include <array>

#include "engine/tape.h"
#include "kernels/ada_norm/ada_norm.h"

namespace dither {

// scale · x Wᵀ. The result has the weight's padded width.
Var linear(const Var& x, const Weight& weight, float scale = 1);

// A linear layer whose forward product is still to come, so that what follows can join it.
struct Projection {
  Tensor input;
  Var weight, y;
  float scale = 1;

  // Launches the product by itself.
  Var finish() const;
};
Projection project(const Var& x, const Weight& weight, float scale = 1);

Var silu(const Var& x);

// value · silu(gate), where a row of x is [value, gate].
Var swiglu(const Var& x);

// An op of its own, because the fastest kernels join SwiGLU to the products around it.
Projection feed_forward(const Var& x, const Weight& in, const Weight& out);

struct Rope {
  Index head_dim;
  Tensor rotations;  // fp32 [1, tokens, width]: (cos θ, sin θ) for each pair of q or k
};

// RMSNorm and RoPE on q and k. It changes the value and, later, its gradient where they are, so the
// op that made qkv must not need it again, and nothing may have read it yet.
void normalise_and_rotate(const Var& qkv, const Rope& rope);

// softmax(q kᵀ / √head_dim) v, where a row of qkv is ordered (q/k/v, head, dim).
Var attend(const Var& qkv, Index head_dim);

// The projection to q, k and v; RMSNorm and RoPE on q and k; attention; the projection out.
Projection self_attention(const Var& x, const Weight& qkv, const Weight& out, const Rope& rope);

// Sines and cosines of fp32 times [images, 1, 1]. They have no gradient.
Var time_features(Tape& tape, const Tensor& t);

// x + table[labels], for i32 labels [images, 1, 1].
Var add_embedding(const Var& x, const Weight& table, const Tensor& labels);

// x itself, with its gradient summed in fp32: for a value that every layer reads.
Var with_many_readers(const Var& x);

// Equal ranges of columns. Nothing is copied in either direction.
std::vector<Var> chunk(const Var& x, Index count);

template <std::size_t kCount>
std::array<Var, kCount> chunk(const Var& x) {
  std::array<Var, kCount> parts;
  std::copy_n(chunk(x, kCount).begin(), kCount, parts.begin());
  return parts;
}

// A residual stream. It holds back its latest branch until the next norm, which adds it in passing,
// or has the branch's last product do so.
class Residual {
 public:
  Residual(Var x, kernels::Norm norm) : x_(std::move(x)), norm_(norm) {}

  // stream += gate · branch. A norm must come between two of these.
  void add_gated(const Var& gate, const Var& branch);
  void add_gated(const Var& gate, const Projection& branch);
  // norm(stream) · (1 + scale) + shift
  Var ada_norm(const Var& shift, const Var& scale) { return ada_norm(shift, scale, norm_.epsilon); }
  Var ada_norm(const Var& shift, const Var& scale, float epsilon);

 private:
  Var x_, gate_, branch_;
  Projection unfinished_;  // the branch, if its product is still to come
  kernels::Norm norm_;
};

// losses[i] = weights[i] · Σ (prediction[i] − target[i])², with the other three in fp32. The
// backward pass starts here, and differentiates the sum of the losses.
void squared_error(const Var& prediction, const Tensor& target, const Tensor& weights,
                   const Tensor& losses);

}  // namespace dither
