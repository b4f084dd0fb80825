// The product behind the stand-ins for cuBLASLt and cuDNN. As with the real libraries, the bits of
// its result do not depend on how many threads the host has.
#pragma once

#include <cstdint>

namespace gpusim {

// D[rows, columns] = alpha op(A) op(B) + beta D. All three are dense and column-major.
struct Gemm {
  struct Factor {
    const float* values;
    bool transposed = false;
  };

  int64_t rows, columns, depth;
  Factor a, b;
  float* d;
  float alpha = 1;
  float beta = 0;
};

void gemm(const Gemm& product);

}  // namespace gpusim
