// The three products of a linear layer, each with its variants, for the ops that contain one.
#pragma once

#include "engine/ops/ops.h"
#include "kernels/matmul/tiling.h"

namespace dither {

// Such as "linear 256x1024 -> 3072", for 256 tokens.
std::string choice_name(const char* op, const Shape& input, Index outputs);

// `portable`, and `on_gemm` under each schedule of the Hopper GEMM, starting with `likely`.
Variants with_hopper_gemm(Variants portable, kernels::Schedule likely,
                          const std::function<void(kernels::Schedule)>& on_gemm);
Variants with_hopper_gemm(const std::function<void()>& portable,
                          const std::function<void(kernels::Schedule)>& on_gemm);

// y = scale · x Wᵀ, with its forward product still to be launched, and nothing on the tape.
Projection begin_projection(const Var& x, const Weight& weight, float scale = 1);

// Both take the gradient of y. The second also needs x, and sends it its gradient.
void send_weight_gradient(const Projection& projection);
void send_gradients(const Projection& projection, const Var& x);

}  // namespace dither
