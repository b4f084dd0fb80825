// Steps towards a matrix's polar factor U Vᵀ, each X ← a X + (b R + c R²) X with R = X Xᵀ, as a
// list of products. docs/guide/newton-schulz.md explains the two forms.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/backend.h"
#include "engine/tensor.h"
#include "kernels/matmul/matmul.h"

namespace dither {

// fp16 has three more bits than bf16, which the Gram form needs. Every value is near 1.
constexpr DType newton_schulz_dtype(Backend backend) {
  return backend == Backend::cpu ? DType::f32 : DType::f16;
}

// a x + b x³ + c x⁵
struct Quintic {
  double a, b, c;

  bool operator==(const Quintic&) const = default;
};

// For as many steps as there can be.
using Quintics = std::array<Quintic, 32>;
// The last of `first` also serves all later steps.
Quintics continued_by_last(const std::vector<Quintic>& first);

// Amsel et al., arXiv 2505.16932.
Quintics polar_express();
// Those with which Muon was introduced, by Jordan et al.
inline Quintics jordan() { return continued_by_last({{3.4445, -4.7750, 2.0315}}); }

enum class NewtonSchulzForm {
  gram,  // iterates on R, which is cheaper wherever X is not square
  plain,
};

struct NewtonSchulzConfig {
  NewtonSchulzForm form = NewtonSchulzForm::gram;
  Index steps = 5;
  Quintics coefficients = polar_express();

  std::span<const Quintic> quintics() const { return std::span(coefficients).first(steps); }
  // The largest singular value that any step leaves, in exact arithmetic, from those up to 1.
  double largest_value() const;
};

// The Gram form starts afresh for each of these runs of steps.
std::vector<std::span<const Quintic>> stable_runs(std::span<const Quintic> steps);

// result = alpha · op(a) op(b) + beta · addend;  shifted = result + shift · I, if it is wanted
struct PolarStep {
  Tensor a, b, addend;
  kernels::MatmulOptions options;
  Tensor result, shifted;
  float shift = 0;
};

// For a batch of matrices of norm at most 1. The last product's result is the answer.
std::vector<PolarStep> newton_schulz(const Tensor& x, const NewtonSchulzConfig& config);

}  // namespace dither
