// A linear layer's three products on the Hopper GEMM, for bf16 matrices.
#pragma once

#include "kernels/matmul/tiling.h"

namespace dither::kernels {

// result = alpha · a op(b), in bf16
struct HopperMatmul : OnHopperGemm<HopperMatmul> {
  static constexpr const char* kName = "matmul";
  static constexpr Source kSource{"matmul", "hopper.cu"};
  In a, b;
  Out result;
  bool transpose_b;
  float alpha;
  Schedule schedule;

  Tiling tiling() const { return {schedule, result, a.cols}; }
};

// result = alpha · aᵀ b + addend, in fp32: a weight's gradient. If the result is a batch, each of
// its matrices gets the sum over an equal part of the rows, and there is no addend.
struct HopperWeightGradient : OnHopperGemm<HopperWeightGradient> {
  static constexpr const char* kName = "matmul";
  static constexpr Source kSource{"matmul", "hopper.cu"};
  In a, b;
  In addend;  // optional; may be the result itself
  Out result;
  float alpha;
  Schedule schedule;

  Tiling tiling() const { return {schedule, result, a.rows, false, result.batch}; }
};

// Into how many parts to cut that sum, so that a few tiles still keep a whole H100 busy.
Index parts_to_fill_card(Tiling tiling);

void run(const Cuda& cuda, const HopperMatmul& args);
void run(const Cuda& cuda, const HopperWeightGradient& args);

}  // namespace dither::kernels
