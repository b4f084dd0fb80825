#include "test/gpusim/cublaslt/product.h"

#include <vector>

#include "test/gpusim/blas/gemm.h"
#include "test/gpusim/core/floats.h"
#include "test/gpusim/hazards/job.h"

namespace gpusim {
namespace {

// Calls `convert(column of the matrix, the same column of dense, rows)` for one batch. The gaps
// between columns may be another stream's, or never written.
template <class Element, class Convert>
void for_each_column(Job& job, const Matrix& matrix, int batch, float* dense,
                     const Convert& convert) {
  const Layout& layout = matrix.layout;
  const size_t bytes = layout.rows * sizeof(Element);
  std::vector<Element*> columns;
  for (int64_t j = 0; j < layout.columns; ++j) {
    if constexpr (std::is_const_v<Element>) {
      columns.push_back(
          reinterpret_cast<Element*>(job.read(matrix.column_address(batch, j), bytes)));
    } else {
      columns.push_back(
          reinterpret_cast<Element*>(job.write(matrix.column_address(batch, j), bytes)));
    }
  }
#pragma omp parallel for if (layout.rows * layout.columns > 1 << 16)
  for (int64_t j = 0; j < layout.columns; ++j)
    convert(columns[j], dense + j * layout.rows, layout.rows);
}

struct F32 {
  static float widen(float value) { return value; }
  static float narrow(float value) { return value; }
};

template <class Rule>
void with_format(const Matrix& matrix, const Rule& rule) {
  if (matrix.layout.type == CUDA_R_16BF) return rule(Bf16{}, uint16_t{});
  if (matrix.layout.type == CUDA_R_16F) return rule(F16{}, uint16_t{});
  rule(F32{}, float{});
}

void read(Job& job, const Matrix& matrix, int batch, float* dense) {
  with_format(matrix, [&]<class Format, class Element>(Format, Element) {
    for_each_column<const Element>(job, matrix, batch, dense,
                                   [](const Element* from, float* to, int64_t n) {
                                     for (int64_t i = 0; i < n; ++i) to[i] = Format::widen(from[i]);
                                   });
  });
}

void write(Job& job, const Matrix& matrix, int batch, float* dense) {
  with_format(matrix, [&]<class Format, class Element>(Format, Element) {
    for_each_column<Element>(job, matrix, batch, dense,
                             [](Element* to, const float* from, int64_t n) {
                               for (int64_t i = 0; i < n; ++i) to[i] = Format::narrow(from[i]);
                             });
  });
}

std::vector<float> dense_storage(const Matrix& matrix) {
  return std::vector<float>(matrix.layout.rows * matrix.layout.columns);
}

}  // namespace

void multiply(const Product& product) {
  const auto& [operation, a, b, c, d, alpha, beta, workspace] = product;
  Job job("cublasLtMatmul");
  if (workspace.size > 0) job.borrow(workspace.begin, workspace.size);
  std::vector<float> dense_a = dense_storage(a);
  std::vector<float> dense_b = dense_storage(b);
  std::vector<float> dense_d = dense_storage(d);
  for (int batch = 0; batch < d.layout.batches; ++batch) {
    read(job, a, batch, dense_a.data());
    read(job, b, batch, dense_b.data());
    if (beta != 0) read(job, c, batch, dense_d.data());
    gemm({.rows = d.layout.rows,
          .columns = d.layout.columns,
          .depth = product.depth(),
          .a = {dense_a.data(), operation.transposes_a},
          .b = {dense_b.data(), operation.transposes_b},
          .d = dense_d.data(),
          .alpha = alpha,
          .beta = beta});
    write(job, d, batch, dense_d.data());
  }
  const uint64_t flops = 2 * d.layout.rows * d.layout.columns * product.depth() * d.layout.batches;
  job.finish({.mma_flops = a.layout.type == CUDA_R_32F ? 0 : flops});
}

}  // namespace gpusim
