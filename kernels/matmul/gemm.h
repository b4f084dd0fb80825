// One product on one CPU thread, of matrices that know their own shape.
#pragma once

#include "kernels/core/view.h"

namespace dither::kernels {

template <class Float>
struct Matrix {
  Float* data = nullptr;
  Index rows = 0, cols = 0, stride = 0;
  bool is_transposed = false;  // then `stride` lies between columns

  Float* at(Index row, Index col = 0) const {
    return data + (is_transposed ? col * stride + row : row * stride + col);
  }
  Matrix transposed(bool yes = true) const {
    return yes ? Matrix{data, cols, rows, stride, !is_transposed} : *this;
  }
  Matrix part(Index row, Index col, Index row_count, Index col_count) const {
    return {data ? at(row, col) : data, row_count, col_count, stride, is_transposed};
  }
  operator Matrix<const float>() const { return {data, rows, cols, stride, is_transposed}; }
};

// result = alpha · a b + beta · addend. Only a and b can be transposed.
struct Gemm {
  Matrix<float> result;
  Matrix<const float> a, b;
  float alpha = 1;
  Matrix<const float> addend;  // optional; may be the result itself
  float beta = 1;
  // Row i is wanted only up to column `diagonal` + i. What lies beyond may be written or not.
  Index diagonal = INT32_MAX;
};

// Through whichever of the two below is faster on this CPU.
void gemm(const Gemm& product);
// The side of the blocks that gemm() leaves out beyond the diagonal.
Index gemm_block();

void blas_gemm(const Gemm& product);
void tiled_gemm(const Gemm& product);

// target = sourceᵀ, for two that are not marked as transposed.
void transpose(Matrix<const float> source, Matrix<float> target);

}  // namespace dither::kernels
