#include "tools/measure/polar.h"

#include <cblas.h>

#include <algorithm>

#include "kernels/core/error.h"

// OpenBLAS has LAPACK, but not everywhere a header for it. The last argument is the length of
// `job`.
extern "C" void dgesdd_(const char* job, const int* m, const int* n, double* a, const int* lda,
                        double* s, double* u, const int* ldu, double* vt, const int* ldvt,
                        double* work, const int* work_size, int* indices, int* status, std::size_t);

namespace dither {

std::vector<double> polar_factor(std::vector<double> matrix, Index rows, Index cols) {
  // LAPACK sees the transpose, whose polar factor is the transpose of ours.
  const int m = static_cast<int>(cols);
  const int n = static_cast<int>(rows);
  const Index rank = std::min(rows, cols);
  const int k = static_cast<int>(rank);
  std::vector<double> s(rank), u(cols * rank), vt(rank * rows), work(1);
  std::vector<int> indices(8 * rank);
  const auto decompose = [&](int work_size) {
    int status = 0;
    dgesdd_("S", &m, &n, matrix.data(), &m, s.data(), u.data(), &m, vt.data(), &k, work.data(),
            &work_size, indices.data(), &status, 1);
    require(status == 0, "LAPACK's SVD failed with status {}", status);
  };
  decompose(-1);  // asks how much room it wants
  work.resize(static_cast<std::size_t>(work[0]));
  decompose(static_cast<int>(work.size()));
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, u.data(), m, vt.data(), k, 0,
              matrix.data(), m);
  return matrix;
}

}  // namespace dither
