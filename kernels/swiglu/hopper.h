// SwiGLU inside the products around it. The value is never stored: the backward pass gets it back
// from y and the gate. All are bf16 matrices with a row for each token.
#pragma once

#include "kernels/matmul/tiling.h"

namespace dither::kernels {

// [value, gate] = x weightᵀ;  y = value · silu(gate)
struct MatmulSwiglu : OnHopperGemm<MatmulSwiglu> {
  static constexpr const char* kName = "matmul_swiglu";
  static constexpr Source kSource{"swiglu", "hopper.cu"};
  In x, weight;
  Out y;
  Out gate;  // absent if no backward pass follows
  Schedule schedule;

  Tiling tiling() const { return {schedule, {1, y.rows, 2 * y.cols}, x.cols}; }
};

// d_y = d_out weight;  and from that d_value and d_gate
struct MatmulSwigluBackward : OnHopperGemm<MatmulSwigluBackward> {
  static constexpr const char* kName = "matmul_swiglu_backward";
  static constexpr Source kSource{"swiglu", "hopper.cu"};
  In d_out, weight, y, gate;
  Out d_value, d_gate;
  Schedule schedule;

  Tiling tiling() const { return {schedule, y, d_out.cols}; }
};

void run(const Cuda& cuda, const MatmulSwiglu& args);
void run(const Cuda& cuda, const MatmulSwigluBackward& args);

}  // namespace dither::kernels
