// D = alpha op(A) op(B) + beta C, for each batch.
#pragma once

#include "test/gpusim/core/heap.h"
#include "test/gpusim/cublaslt/descriptors.h"

namespace gpusim {

struct Matrix {
  const char* name;
  Layout layout;
  uint64_t address = 0;

  int64_t element_bytes() const { return layout.type == CUDA_R_32F ? 4 : 2; }
  // From the first element to just past the last, in one batch and in all.
  int64_t batch_bytes() const {
    return ((layout.columns - 1) * layout.leading + layout.rows) * element_bytes();
  }
  int64_t bytes() const {
    return (layout.batches - 1) * layout.batch_stride * element_bytes() + batch_bytes();
  }
  uint64_t column_address(int64_t batch, int64_t column) const {
    return address + (batch * layout.batch_stride + column * layout.leading) * element_bytes();
  }
};

struct Product {
  Operation operation;
  Matrix a, b, c, d;
  float alpha = 0;
  float beta = 0;
  Region workspace;

  int64_t depth() const { return operation.transposes_a ? a.layout.rows : a.layout.columns; }
};

// Does the arithmetic in f32, and rounds once.
void multiply(const Product& product);

}  // namespace gpusim
