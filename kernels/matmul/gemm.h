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
    return {at(row, col), row_count, col_count, stride, is_transposed};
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

  // The product that gives a part of the result.
  Gemm part(Index row, Index col, Index rows, Index cols) const {
    return {result.part(row, col, rows, cols),
            a.part(row, 0, rows, a.cols),
            b.part(0, col, b.rows, cols),
            alpha,
            addend.data != nullptr ? addend.part(row, col, rows, cols) : addend,
            beta,
            diagonal + row - col};
  }
  // The same result, from only some terms of each sum.
  Gemm terms(Index first, Index count) const {
    return {result,
            a.part(0, first, a.rows, count),
            b.part(first, 0, count, b.cols),
            alpha,
            addend,
            beta,
            diagonal};
  }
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
