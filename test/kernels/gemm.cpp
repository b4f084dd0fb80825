// The CPU's products. Small whole numbers keep every sum exact, in any order.
#include "kernels/matmul/gemm.h"

#include <omp.h>

#include <random>

#include "kernels/matmul/matmul.h"
#include "test/support/rig.h"

namespace dither::test {
namespace {

using namespace kernels;

// With a gap after each row, to catch a write past its end.
struct Operand {
  Operand(std::mt19937& random, Index rows, Index cols, bool transposed = false) {
    if (transposed) std::swap(rows, cols);
    values.resize(rows * (cols + 3));
    for (float& value : values) value = static_cast<float>(random() % 7) - 3;
    matrix = Matrix<float>{values.data(), rows, cols, cols + 3}.transposed(transposed);
  }

  Out view() const {
    const Matrix<float> stored = matrix.transposed(matrix.is_transposed);
    return {{{1, stored.rows, stored.cols}, DType::f32, 0, stored.stride}, stored.data};
  }

  std::vector<float> values;
  Matrix<float> matrix;
};

In read(const Out& view) { return {view, view.data}; }

// What all of `result`'s memory should hold after the product.
std::vector<float> expected(const Operand& result, const Gemm& product) {
  std::vector<float> values = result.values;
  each_place({1, result.matrix.rows, result.matrix.cols}, [&](Index, Index i, Index j) {
    float sum = 0;
    for (Index k = 0; k < product.a.cols; ++k) sum += *product.a.at(i, k) * *product.b.at(k, j);
    values[i * result.matrix.stride + j] =
        product.alpha * sum +
        (product.addend.data != nullptr ? product.beta * *product.addend.at(i, j) : 0);
  });
  return values;
}

Index any_side(std::mt19937& random) {
  return 1 + static_cast<Index>(random() % (random() % 2 == 0 ? 20 : 300));
}

TEST_CASE("both CPU products are exact at any size", "[host]") {
  const auto multiply = GENERATE(&tiled_gemm, &blas_gemm);
  std::mt19937 random(GENERATE(range(0, 60)));
  const Index rows = any_side(random), cols = any_side(random), depth = 2 * any_side(random) - 1;
  const Operand a(random, rows, depth, random() % 2 == 0),
      b(random, depth, cols, random() % 2 == 0);
  const Operand other(random, rows, cols), result(random, rows, cols);
  const std::array addends{Matrix<float>{}, other.matrix, result.matrix};
  const Gemm product{result.matrix, a.matrix, b.matrix, 0.5F, addends.at(random() % 3), -2};
  CAPTURE(rows, cols, depth);
  const std::vector<float> right = expected(result, product);
  multiply(product);
  CHECK((result.values == right));
}

TEST_CASE("both CPU products fill a triangle", "[host]") {
  const auto multiply = GENERATE(&tiled_gemm, &blas_gemm);
  const Index diagonal = GENERATE(0, 70);
  std::mt19937 random(1);
  const Operand a(random, 150, 9), b(random, 9, 220), result(random, 150, 220);
  const Gemm product{.result = result.matrix, .a = a.matrix, .b = b.matrix, .diagonal = diagonal};
  const std::vector<float> right = expected(result, product);
  multiply(product);
  Index wrong = 0;
  each_place({1, 150, 220}, [&](Index, Index i, Index j) {
    wrong += j <= diagonal + i && *result.matrix.at(i, j) != right[i * result.matrix.stride + j];
  });
  CHECK(wrong == 0);
}

TEST_CASE("a product is the same however the threads share it", "[host]") {
  const int threads = GENERATE(1, 2, 3, 4, 6);
  std::mt19937 random(GENERATE(range(0, 12)));
  const bool symmetric = random() % 3 == 0;
  const bool transpose_a = random() % 2 == 0;
  const Index rows = any_side(random), cols = symmetric ? rows : any_side(random),
              depth = 4 * any_side(random);
  CAPTURE(threads, symmetric, transpose_a, rows, cols, depth);
  const Operand a(random, rows, depth, transpose_a), b(random, depth, cols),
      result(random, rows, cols);
  const Matrix<float> right_side = symmetric ? a.matrix.transposed() : b.matrix;
  const std::vector<float> right = expected(result, {result.matrix, a.matrix, right_side, 2,
                                                     symmetric ? Matrix<float>{} : result.matrix});

  const int usual = omp_get_max_threads();
  omp_set_num_threads(threads);
  run(Cpu{}, Matmul{read(a.view()),
                    read((symmetric ? a : b).view()),
                    symmetric ? In{} : read(result.view()),
                    result.view(),
                    {transpose_a, right_side.is_transposed, 2, 1, symmetric}});
  omp_set_num_threads(usual);
  CHECK((result.values == right));
}

}  // namespace
}  // namespace dither::test
