// Five steps towards a matrix's polar factor U Vᵀ, each X ← a X + (b R + c R²) X with R = X Xᵀ.
#pragma once

#include "engine/program.h"

namespace dither {

// fp16 has three more bits than bf16, which the Gram form needs. Every value is near 1.
constexpr DType newton_schulz_dtype(Backend backend) {
  return backend == Backend::cpu ? DType::f32 : DType::f16;
}

enum class NewtonSchulzForm {
  gram,  // iterates on R, which is cheaper wherever X is not square
  plain,
};

// Appends the launches for a batch of matrices of norm at most 1, and returns the result.
Tensor newton_schulz(Program& program, const Tensor& x, NewtonSchulzForm form);

}  // namespace dither
