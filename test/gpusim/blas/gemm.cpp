// OpenBLAS divides a product among its threads, and an element's rounding depends on where in its
// thread's share it lies. So D is cut here, by its shape alone, and each piece gets one thread.
#include "test/gpusim/blas/gemm.h"

#include <cblas.h>
#include <omp.h>

#include "test/gpusim/core/rounding.h"

namespace gpusim {
namespace {

// Each piece packs its own parts of A and B, which at this size is a few percent of its time.
constexpr int64_t kLongestSide = 256;

struct Side {
  int64_t begin;
  int size;
};

int64_t pieces_along(int64_t size) { return static_cast<int64_t>(ceil_div(size, kLongestSide)); }

Side nth_piece(int64_t n, int64_t size) {
  const int64_t begin = size * n / pieces_along(size);
  return {begin, static_cast<int>(size * (n + 1) / pieces_along(size) - begin)};
}

void multiply_piece(const Gemm& product, Side down, Side across) {
  const auto& [rows, columns, depth, a, b, d, alpha, beta] = product;
  const auto form = [](Gemm::Factor x) { return x.transposed ? CblasTrans : CblasNoTrans; };
  cblas_sgemm(CblasColMajor, form(a), form(b), down.size, across.size, static_cast<int>(depth),
              alpha, a.values + down.begin * (a.transposed ? depth : 1),
              static_cast<int>(a.transposed ? depth : rows),
              b.values + across.begin * (b.transposed ? 1 : depth),
              static_cast<int>(b.transposed ? columns : depth), beta,
              d + across.begin * rows + down.begin, static_cast<int>(rows));
}

}  // namespace

void gemm(const Gemm& product) {
  const int64_t down = pieces_along(product.rows);
  const int64_t pieces = down * pieces_along(product.columns);
#pragma omp parallel if (pieces > 1)
  {
    // In a team of one, OpenBLAS would start a team of its own. The setting ends with the region.
    omp_set_num_threads(1);
#pragma omp for schedule(dynamic)
    for (int64_t i = 0; i < pieces; ++i) {
      multiply_piece(product, nth_piece(i % down, product.rows),
                     nth_piece(i / down, product.columns));
    }
  }
}

}  // namespace gpusim
