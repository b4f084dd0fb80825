#include "kernels/matmul/gemm.h"

#include <cblas.h>

#include <algorithm>
#include <string_view>

namespace dither::kernels {
namespace {

constexpr Index kBlasStrip = 64;

// Ours is for AVX2, and beats OpenBLAS there. That includes CPUs newer than the OpenBLAS at hand,
// for which it falls back on SSE. Where it has AVX-512 kernels, those are twice as wide as ours.
bool tiled_is_faster() {
#ifdef __AVX2__
  static const std::string_view core = openblas_get_corename();
  return core != "SkylakeX" && core != "Cooperlake" && core != "SapphireRapids";
#else
  return false;
#endif
}

}  // namespace

void gemm(const Gemm& product) { tiled_is_faster() ? tiled_gemm(product) : blas_gemm(product); }

Index gemm_block() { return tiled_is_faster() ? kTile : kBlasStrip; }

// Inside a parallel loop OpenBLAS keeps to the one thread.
void blas_gemm(const Gemm& product) {
  const auto& [result, a, b, alpha, addend, beta, diagonal] = product;
  if (addend.data != nullptr && addend.data != result.data) {
    for (Index i = 0; i < result.rows; ++i) std::copy_n(addend.at(i), result.cols, result.at(i));
  }
  const auto form = [](const Matrix<const float>& m) {
    return m.is_transposed ? CblasTrans : CblasNoTrans;
  };
  const auto narrow = [](Index size) { return static_cast<int>(size); };
  const Index strip = diagonal < result.cols ? kBlasStrip : result.rows;
  for (Index row = 0; row < result.rows; row += strip) {
    const Index rows = std::min(strip, result.rows - row);
    const Index cols = std::min(result.cols, diagonal + row + rows);
    cblas_sgemm(CblasRowMajor, form(a), form(b), narrow(rows), narrow(cols), narrow(a.cols), alpha,
                a.at(row), narrow(a.stride), b.data, narrow(b.stride),
                addend.data != nullptr ? beta : 0, result.at(row), narrow(result.stride));
  }
}

}  // namespace dither::kernels
