// result = alpha · op(a) op(b) + beta · addend, for each matrix of a batch, summed in fp32.
// On CUDA, a and b are both bf16 or both fp16, and the result has their type or is fp32.
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  float alpha = 1;
  float beta = 1;
  bool symmetric = false;  // the result is, but for rounding, so one triangle may stand for both
  int algorithm = 0;       // its place among those that cuBLASLt proposes
};

struct Matmul {
  static constexpr const char* kName = "matmul";
  static constexpr Source kSource{"matmul", "cuda.cpp"};
  In a, b;
  In addend;  // optional; may be the result itself
  Out result;
  MatmulOptions options;

  double needed_flops() const {
    const Index depth = options.transpose_a ? a.rows : a.cols;
    return 2.0 * static_cast<double>(result.elements()) * static_cast<double>(depth);
  }
  double flops(const Cpu&) const;
  double flops(const Cuda&) const { return needed_flops(); }
};

void run(const Cpu& cpu, const Matmul& args);
void run(const Cuda& cuda, const Matmul& args);

}  // namespace dither::kernels
