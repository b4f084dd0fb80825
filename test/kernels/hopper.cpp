// The Hopper kernels by themselves. They need compute capability 9.0, so the tag is hidden.
#include "kernels/attention/hopper.h"

#include "engine/executor.h"
#include "kernels/matmul/hopper.h"
#include "kernels/sum/sum.h"
#include "kernels/swiglu/hopper.h"
#include "test/support/exact.h"
#include "test/support/variants.h"
#include "tools/trials/agreement.h"

namespace dither::test {
namespace {

using namespace kernels;

TEST_CASE("a weight's gradient is exact, whole or in parts", "[.hopper]") {
  const Shape size = GENERATE(Shape{3, 16, 16}, Shape{330, 272, 144});  // tokens, out, in
  const Schedule schedule = GENERATE(Schedule::turns, Schedule::wide);
  const Index parts = GENERATE(1, 4);
  CAPTURE(size.batch, schedule, parts);
  const Array d_y = whole_numbers({1, size.batch, size.rows}, 1);
  const Array x = whole_numbers({1, size.batch, size.cols}, 2);
  Array expected = whole_numbers({1, size.rows, size.cols}, 3);
  const Framed result(expected, DType::f32);
  put_into(result.view, expected);
  each_place(
      size, [&](Index t, Index i, Index j) { expected(0, i, j) += 2 * d_y(0, t, i) * x(0, t, j); });

  const Tensor sums = parts == 1 ? result.view : blank({parts, size.rows, size.cols}, DType::f32);
  launch(HopperWeightGradient{
      {}, in(put(d_y)), in(put(x)), parts == 1 ? in(sums) : In{}, out(sums), 2, schedule});
  if (parts > 1) launch(SumParts{in(sums), in(result.view), out(result.view)});
  CHECK((fetch(result.view).values == expected.values));
  result.check_frame();
}

TEST_CASE("SwiGLU's gradient comes back from its result, whatever the gate", "[.hopper]") {
  const std::vector<double> gates{0, 0x1p-126, -0x1p-70, 0x1p-20, -1.28125,
                                  1, -30,      30,       -200,    0x1p40};
  // With unit weights, a row of x is its own [value, gate], and d_out is d_y.
  const auto unit = [](Index side) {
    return put(tabulate({1, side, side}, [](Index, Index r, Index c) { return r == c; }));
  };
  const Shape shape{1, std::ssize(gates), 64};
  const Array values = normals(shape, 1), d_y = normals(shape, 2);
  const Tensor x = put(tabulate({1, shape.rows, 128}, [&](Index, Index r, Index c) {
    return c < 64 ? values(0, r, c) : gates[r];
  }));
  const Tensor y = blank(shape), gate = blank(shape), d_value = blank(shape), d_gate = blank(shape);
  launch(MatmulSwiglu{{}, in(x), in(unit(128)), out(y), out(gate), Schedule::turns});
  launch(MatmulSwigluBackward{
      {}, in(put(d_y)), in(unit(64)), in(y), in(gate), out(d_value), out(d_gate), Schedule::turns});

  const Array got_y = fetch(y), got_value = fetch(d_value), got_gate = fetch(d_gate);
  const auto near = [](double got, double right, int roundings) {
    return std::abs(got - right) <= roundings * 0x1.01p-8 * std::abs(right) + 1e-6;
  };
  each_place(shape, [&](Index, Index r, Index c) {
    const double g = gates[r], s = 1 / (1 + std::exp(-g));
    CAPTURE(g);
    REQUIRE(near(got_y(0, r, c), values(0, r, c) * g * s, 1));
    REQUIRE(near(got_value(0, r, c), d_y(0, r, c) * g * s, 1));
    REQUIRE(near(got_gate(0, r, c), d_y(0, r, c) * values(0, r, c) * s * (1 + g * (1 - s)), 2));
  });
}

TEST_CASE("every variant of a block's ops agrees with the CPU", "[.hopper]") {
  // Heads, their size, and the image's side in tokens: one token; a width whose q ends inside a
  // tile; rows too wide for the fused norm; the most tokens for the short attention; and more.
  const Shape size = GENERATE(Shape{1, 64, 1}, Shape{3, 64, 9}, Shape{3, 128, 5}, Shape{1, 128, 16},
                              Shape{1, 64, 17});
  const DitConfig model{.heads = size.batch,
                        .head_dim = size.rows,
                        .layers = 1,
                        .image_size = size.cols,
                        .patch_size = 1,
                        .layer_norm = size.cols != 9};
  const std::unique_ptr<Device> cpu = open_cpu();
  for (const char* part : {"self_attention", "feed_forward", "residual attention_out"}) {
    const Case one = cases(model, 2, part).front();
    std::vector<Variation> variations = variations_of(one.recipe);
    std::erase_if(variations, [](const Variation& v) { return !v.name.starts_with("hopper"); });
    for (const Figures& row : agreement(device(), *cpu, one, variations)) {
      CAPTURE(size.batch, size.rows, size.cols, row.dump());
      CHECK(row["verdict"] == "ok");
    }
  }
}

TEST_CASE("without a backward pass, the fused kernels give the same bits", "[.hopper]") {
  const DitConfig model{.heads = 2, .head_dim = 64, .layers = 1, .image_size = 7, .patch_size = 1};
  const Case one =
      cases(model, 2, GENERATE("self_attention", "feed_forward", "residual ff_out")).front();
  const auto result = [&](Mode mode) {
    const Trial trial(device(), one.recipe, {Family::hopper}, mode);
    trial.executor().run();
    return trial.values(std::ranges::find(trial.results(), "y", &Trial::Result::name)->tensor);
  };
  CHECK((result(Mode::inference) == result(Mode::training)));
}

TEST_CASE("the Hopper GEMM past 2^31", "[.hopper-large]") {
  constexpr Index kFar = (Index{1} << 31) + 64;
  const Array a = whole_numbers({1, 2, 64}, 1);
  const Tensor far =
      Tensor::persistent(DType::bf16, {1, 1, kFar + 128}).columns(0, 128).repeated(2, kFar).flat();
  put_into(far.columns(0, 64), a);
  const Tensor unit = put(tabulate({1, 64, 64}, [](Index, Index r, Index c) { return r == c; }));
  launch(HopperMatmul{
      {}, in(far.columns(0, 64)), in(unit), out(far.columns(64, 64)), true, 1, Schedule::wide});
  CHECK((fetch(far.columns(64, 64)).values == a.values));
}

}  // namespace
}  // namespace dither::test
