#include "tools/evaluation/statistics.h"

#include <cblas.h>
#include <omp.h>

#include <algorithm>
#include <numeric>

#include "kernels/core/error.h"

// LAPACK, which OpenBLAS includes. Fortran passes the length of each text last.
extern "C" {
// NOLINTBEGIN(readability-identifier-naming)
void dpstrf_(const char* triangle, const int* n, double* a, const int* lda, int* pivots, int* rank,
             const double* tolerance, double* work, int* info, std::size_t);
void dgesvd_(const char* left, const char* right, const int* m, const int* n, double* a,
             const int* lda, double* values, double* u, const int* ldu, double* vt, const int* ldvt,
             double* work, const int* work_size, int* info, std::size_t, std::size_t);
// NOLINTEND(readability-identifier-naming)
}

namespace dither {
namespace {

constexpr std::size_t kRowsAtOnce = 256;

// OpenBLAS sums in another order on more threads, and their number follows that of the ranks.
class OneThread {
 public:
  OneThread() { omp_set_num_threads(1); }
  OneThread(const OneThread&) = delete;
  ~OneThread() { omp_set_num_threads(usual_); }

 private:
  int usual_ = omp_get_max_threads();
};

// The rows of F, where Fᵀ F is the covariance: as many as its rank. By Cholesky with pivots.
std::vector<double> factor_of(const Statistics& statistics) {
  const auto n = static_cast<int>(statistics.mean.size());
  constexpr double kDefaultTolerance = -1;
  std::vector<double> lower = statistics.covariance, work(Index{2} * n);
  std::vector<int> pivots(n);
  int rank = 0, info = 0;
  dpstrf_("L", &n, lower.data(), &n, pivots.data(), &rank, &kDefaultTolerance, work.data(), &info,
          1);
  std::vector<double> rows(Index{rank} * n);
  for (Index row = 0; row < rank; ++row) {
    for (Index i = row; i < n; ++i) rows[row * n + pivots[i] - 1] = lower[row * n + i];
  }
  return rows;
}

double sum_of_singular_values(std::vector<double> by_columns, int rows, int cols) {
  const int one = 1, work_size = 128 * (rows + cols);
  std::vector<double> values(std::min(rows, cols)), work(work_size);
  int info = 0;
  dgesvd_("N", "N", &rows, &cols, by_columns.data(), &rows, values.data(), nullptr, &one, nullptr,
          &one, work.data(), &work_size, &info, 1, 1);
  require(info == 0, "FID's singular values did not converge");
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// The eigenvalues of Σ₁Σ₂ are the squares of the singular values of F₁ F₂ᵀ. Going by those, no root
// is taken of a value that rounding has made negative.
double trace_of_root(const Statistics& one, const Statistics& other) {
  const OneThread fixed_order;
  const auto n = static_cast<int>(one.mean.size());
  const std::vector<double> a = factor_of(one), b = factor_of(other);
  const auto rows = static_cast<int>(a.size() / n), cols = static_cast<int>(b.size() / n);
  if (rows == 0 || cols == 0) return 0;
  std::vector<double> product(Index{rows} * cols);
  cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, rows, cols, n, 1, a.data(), n, b.data(), n,
              0, product.data(), rows);
  return sum_of_singular_values(std::move(product), rows, cols);
}

}  // namespace

void FeatureSums::add(std::span<const float> features) {
  if (count_++ == 0) {
    origin_.assign(features.begin(), features.end());
    sums_.resize(features.size());
    products_.resize(features.size() * features.size());
  }
  for (std::size_t i = 0; i < features.size(); ++i)
    sums_[i] += waiting_.emplace_back(features[i] - origin_[i]);
  if (waiting_.size() == kRowsAtOnce * features.size()) flush();
}

void FeatureSums::flush() {
  const OneThread fixed_order;
  const auto n = static_cast<int>(origin_.size());
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, n, static_cast<int>(waiting_.size() / n), 1,
              waiting_.data(), n, 1, products_.data(), n);
  waiting_.clear();
}

Statistics FeatureSums::finish() {
  require(count_ >= 2, "FID needs at least 2 images on each side, and one has {}", count_);
  flush();
  const std::size_t n = origin_.size();
  const auto count = static_cast<double>(count_);
  Statistics result{origin_, std::vector<double>(n * n), count_};
  for (std::size_t i = 0; i < n; ++i) {
    result.mean[i] += sums_[i] / count;
    for (std::size_t j = 0; j <= i; ++j) {
      result.covariance[i * n + j] = result.covariance[j * n + i] =
          (products_[i * n + j] - sums_[i] * sums_[j] / count) / (count - 1);
    }
  }
  return result;
}

double frechet_distance(const Statistics& one, const Statistics& other) {
  const std::size_t n = one.mean.size();
  double sum = 0;
  for (std::size_t i = 0; i < n; ++i) {
    const double apart = one.mean[i] - other.mean[i];
    sum += apart * apart + one.covariance[i * n + i] + other.covariance[i * n + i];
  }
  return std::max(sum - 2 * trace_of_root(one, other), 0.0);
}

}  // namespace dither
