// BLAS's product, on matrices that know their own shape.
#pragma once

#include <cblas.h>

#include "kernels/core/view.h"

namespace dither::kernels {

template <class Float>
struct Matrix {
  Float* data;
  int rows, cols, stride;
  bool is_transposed = false;

  Float* row(Index i) const { return data + i * stride; }
  Matrix transposed(bool yes = true) const {
    return yes ? Matrix{data, cols, rows, stride, !is_transposed} : *this;
  }
};

template <class Float>
Matrix<Float> matrix(Float* data, Index rows, Index cols, Index stride) {
  return {data, static_cast<int>(rows), static_cast<int>(cols), static_cast<int>(stride)};
}

// result = alpha · a b + beta · result. Inside a parallel loop OpenBLAS keeps to the one thread.
template <class A, class B>
void gemm(Matrix<float> result, Matrix<A> a, Matrix<B> b, float alpha = 1, float beta = 0) {
  cblas_sgemm(CblasRowMajor, a.is_transposed ? CblasTrans : CblasNoTrans,
              b.is_transposed ? CblasTrans : CblasNoTrans, result.rows, result.cols, a.cols, alpha,
              a.data, a.stride, b.data, b.stride, beta, result.data, result.stride);
}

}  // namespace dither::kernels
