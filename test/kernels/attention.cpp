#include <algorithm>
#include <numeric>

#include "kernels/attention/hopper.h"
#include "test/support/variants.h"
#include "tools/trials/row_error.h"

namespace dither::test {
namespace {

using namespace kernels;

struct Result {
  Array out, d_qkv;
};

// One query at a time, by the chain rule.
Result reference(const Array& qkv, const Array& d_out, Index dim) {
  Result result{Array(Shape{d_out}), Array(Shape{qkv})};
  const Index width = d_out.cols;
  const double scale = 1 / std::sqrt(dim);
  each_place({qkv.batch, qkv.rows, width / dim}, [&](Index b, Index i, Index head) {
    const Index q = head * dim;
    const Index k = q + width;
    const Index v = k + width;
    std::vector<double> weight(qkv.rows), d_weight(qkv.rows);
    each_place({1, qkv.rows, dim}, [&](Index, Index j, Index c) {
      weight[j] += scale * qkv(b, i, q + c) * qkv(b, j, k + c);
      d_weight[j] += d_out(b, i, q + c) * qkv(b, j, v + c);
    });
    for (double& value : weight) value = std::exp(value);
    const double sum = std::accumulate(weight.begin(), weight.end(), 0.0);
    for (double& value : weight) value /= sum;
    const double mean = std::inner_product(weight.begin(), weight.end(), d_weight.begin(), 0.0);
    each_place({1, qkv.rows, dim}, [&](Index, Index j, Index c) {
      const double d_score = scale * weight[j] * (d_weight[j] - mean);
      result.out(b, i, q + c) += weight[j] * qkv(b, j, v + c);
      result.d_qkv(b, i, q + c) += d_score * qkv(b, j, k + c);
      result.d_qkv(b, j, k + c) += d_score * qkv(b, i, q + c);
      result.d_qkv(b, j, v + c) += weight[j] * d_out(b, i, q + c);
    });
  });
  return result;
}

// Runs the test that calls it again for the short forward kernel, where there is one.
bool takes_short_kernel() { return family_under_test() == Family::hopper && GENERATE(false, true); }

Result run_kernels(const Tensor& qkv, const Tensor& d_out, Index dim, bool on_hopper) {
  const Tensor result = blank(d_out.shape());
  const Tensor d_qkv = blank(qkv.shape());
  const Shape statistics = attention_statistics(result, dim);
  const Tensor log_sums = blank(statistics, DType::f32);
  const Attention forward{in(qkv), out(result), out(log_sums), dim};
  on_hopper&& qkv.rows <= kShortTokens ? launch(ShortAttention{forward}) : launch(forward);
  launch(AttentionBackward{in(qkv), in(result), in(log_sums), in(d_out),
                           out(blank(statistics, DType::f32)), out(d_qkv), dim});
  return {fetch(result), fetch(d_qkv)};
}

// In bf16, a rounding's error is typically 0.4 of the unit. The output has two in it; a gradient
// has two, and a third through the rounded output.
void check_against_reference(const Array& qkv, const Array& d_out, Index dim) {
  const Result got = run_kernels(put(qkv), put(d_out), dim, takes_short_kernel());
  const Result expected = reference(qkv, d_out, dim);
  CHECK(worst_row_error(got.out.values, expected.out.values, dim) < (on_cuda() ? 0x1p-8 : 2e-6));
  CHECK(worst_row_error(got.d_qkv.values, expected.d_qkv.values, dim) <
        (on_cuda() ? 0x1p-7 : 4e-6));
}

TEST_CASE("attention and its gradients", "[kernels]") {
  const Index dim = GENERATE(64, 128);
  // Images, tokens and heads: around each tile size, and the grids that images really have.
  const Shape size =
      GENERATE(Shape{2, 1, 1}, Shape{2, 9, 3}, Shape{1, 32, 1}, Shape{3, 49, 2}, Shape{1, 65, 1},
               Shape{1, 129, 2}, Shape{1, 256, 1}, Shape{1, 288, 1});
  CAPTURE(dim, size.rows);
  check_against_reference(normals({size.batch, size.rows, 3 * size.cols * dim}, 1),
                          normals({size.batch, size.rows, size.cols * dim}, 2), dim);
}

TEST_CASE("attention over 1024 tokens", "[kernels]") {
  check_against_reference(normals({1, 1024, 192}, 1), normals({1, 1024, 64}, 2), 64);
}

TEST_CASE("attention is right where exp(score) leaves fp32's range", "[kernels]") {
  // One coordinate moves every score by ±128, which softmax must not notice.
  const double sign = GENERATE(1, -1);
  Array qkv = normals({1, 41, 192}, 1);
  for (Index token = 0; token < qkv.rows; ++token) {
    qkv(0, token, 0) = 32 * sign;
    qkv(0, token, 64) = 32;
  }
  const Array d_out = normals({1, 41, 64}, 2);
  const Result got = run_kernels(put(qkv), put(d_out), 64, takes_short_kernel());
  const Result expected = reference(qkv, d_out, 64);
  // fp32 holds a score of 128 to 1e-5, and the large coordinate multiplies dS's rounding by 32.
  CHECK(worst_row_error(got.out.values, expected.out.values, 64) < (on_cuda() ? 0x1p-8 : 1e-4));
  CHECK(relative_error(got.d_qkv, expected.d_qkv) < (on_cuda() ? 0x1p-6 : 1e-4));
}

TEST_CASE("attention gives the same bits each time", "[kernels]") {
  const Tensor qkv = put(normals({2, 200, 384}, 1));
  const Tensor d_out = put(normals({2, 200, 128}, 2));
  const bool on_hopper = takes_short_kernel();
  const Result first = run_kernels(qkv, d_out, 64, on_hopper);
  const Result second = run_kernels(qkv, d_out, 64, on_hopper);
  CHECK((first.out.values == second.out.values));
  CHECK((first.d_qkv.values == second.d_qkv.values));
}

TEST_CASE("offsets past 2^31", "[kernels][large]") {
  constexpr Index kFar = (Index{1} << 31) + 64;
  const Array qkv = normals({2, 9, 192}, 1);
  const Tensor spread = Tensor::persistent(compute(), {1, 1, kFar + qkv.elements()})
                            .columns(0, qkv.rows * qkv.cols)
                            .reshaped({1, qkv.rows, qkv.cols})
                            .repeated(2, kFar);
  put_into(spread, qkv);
  const Tensor d_out = put(normals({2, 9, 64}, 2));
  const bool on_hopper = takes_short_kernel();
  CHECK((run_kernels(spread, d_out, 64, on_hopper).d_qkv.values ==
         run_kernels(put(qkv), d_out, 64, on_hopper).d_qkv.values));
}

}  // namespace
}  // namespace dither::test
