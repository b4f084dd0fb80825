#include "kernels/copy/copy.h"
#include "kernels/embedding/embedding.h"
#include "kernels/euler/euler.h"
#include "kernels/silu/silu.h"
#include "kernels/swiglu/swiglu.h"
#include "kernels/timestep/timestep.h"
#include "test/support/calculus.h"
#include "test/support/scratch.h"

namespace dither::test {
namespace {

using namespace kernels;

// One pack; a last block that is not full; rows longer than a slice.
Shape ragged_shape() {
  return GENERATE(Shape{1, 1, 8}, Shape{3, 49, 136}, Shape{2, 1, kSlice + 24});
}

Real reference_silu(Real x) { return x * pow(exp(x * -1) + 1, -1); }

TEST_CASE("copy converts, adds and clears", "[kernels]") {
  const Shape shape = ragged_shape();
  const DType from = GENERATE(DType::f32, compute());
  const DType to = GENERATE(DType::f32, compute());
  const Array a = normals(shape, 1, from);
  const Array b = normals(shape, 2, to);
  const Tensor source = put(a, from);
  const Tensor target = put(b, to);

  launch(Copy{in(source), in(target), out(target)});
  check_rounded_once(target, tabulate(shape, [&](auto... at) { return a(at...) + b(at...); }), 0);
  launch(Copy{in(source), {}, out(target)});
  check_rounded_once(target, a, 0);
  launch(Copy{{}, {}, out(target)});
  check_rounded_once(target, Array(shape), 0);
}

TEST_CASE("silu and its gradient", "[kernels]") {
  const Shape shape = ragged_shape();
  Array x = normals(shape, 1, compute(), 3);
  x.values[0] = -96;  // exp overflows
  x.values[1] = 96;
  const Array d_y = normals(shape, 2);
  Calculus calculus;
  const auto variable = calculus.input(x);
  const Array y = tabulate(shape, [&](auto... at) {
    return calculus.output(reference_silu(variable(at...)), d_y(at...));
  });
  calculus.differentiate();

  const Tensor result = blank(shape);
  launch(Silu{in(put(x)), out(result)});
  check_rounded_once(result, y);
  launch(SiluBackward{in(put(x)), in(put(d_y)), out(result)});
  check_rounded_once(result, calculus.gradient(variable));
}

TEST_CASE("swiglu and its gradient", "[kernels]") {
  const Shape shape = ragged_shape();
  const Array x = normals({shape.batch, shape.rows, 2 * shape.cols}, 1, compute(), 2);
  const Array d_y = normals(shape, 2);
  Calculus calculus;
  const auto variable = calculus.input(x);
  const Array y = tabulate(shape, [&](Index b, Index r, Index c) {
    const Real gate = reference_silu(variable(b, r, shape.cols + c));
    return calculus.output(variable(b, r, c) * gate, d_y(b, r, c));
  });
  calculus.differentiate();

  const Tensor result = blank(shape);
  launch(Swiglu{in(put(x)), out(result)});
  check_rounded_once(result, y);
  const Tensor d_x = blank(x);
  launch(SwigluBackward{in(put(x)), in(put(d_y)), out(d_x)});
  check_rounded_once(d_x, calculus.gradient(variable));
}

TEST_CASE("an Euler step keeps its state in fp32", "[kernels]") {
  const Shape shape = ragged_shape();
  const Array prediction = normals(shape, 1);
  const Array x = normals(shape, 2, DType::f32);
  const Tensor state = put(x, DType::f32);
  launch(EulerStep{in(put(prediction)), in(put(Array({}, 0x1p-10), DType::f32)), out(state)});
  check_rounded_once(state, tabulate(shape, [&](auto... at) {
                       return x(at...) + (prediction(at...) - x(at...)) / 1024;
                     }));
}

TEST_CASE("time features", "[kernels]") {
  const Array t =
      tabulate({9}, [](Index i, Index, Index) { return static_cast<double>(i * i) / 64; });
  const Tensor features = blank({9, 1, 256});
  launch(TimeFeatures{in(put(t, DType::f32)), out(features)});
  const Array expected = tabulate(features, [&](Index b, Index, Index c) {
    const double angle = 1000 * t(b) * std::pow(10000.0, -static_cast<double>(c % 128) / 128);
    return c < 128 ? std::cos(angle) : std::sin(angle);
  });
  // An angle of 1000 in fp32 is good to 6e-5, and its frequency to a few times that.
  check_rounded_once(features, expected, 4e-4);
}

TEST_CASE("the class embedding and its gradient", "[kernels]") {
  const Shape shape{11, 1, GENERATE(8, 200)};
  const Array table = normals({1, 7, shape.cols}, 1);
  const Array x = normals(shape, 2);
  const Array d_y = normals(shape, 3);
  const auto label = [](Index image) { return image * image % 7; };  // repeats some, skips others
  const Tensor labels = put(
      tabulate({shape.batch}, [&](Index b, Index, Index) { return static_cast<double>(label(b)); }),
      DType::i32);

  const Tensor y = blank(shape);
  launch(AddEmbedding{in(put(x)), in(put(table)), in(labels), out(y)});
  check_rounded_once(y, tabulate(shape, [&](Index b, Index, Index c) {
                       return x(b, 0, c) + table(0, label(b), c);
                     }));

  const Tensor d_table = blank(table, DType::f32);
  Array sum(d_table.shape());
  for (const bool accumulate : {false, true}) {
    launch(EmbeddingBackward{in(put(d_y)), in(labels), out(d_table), accumulate});
    each_place(shape, [&](Index b, Index, Index c) { sum(0, label(b), c) += d_y(b, 0, c); });
    check_rounded_once(d_table, sum);
  }
}

TEST_CASE("a view that CUDA cannot read 16 bytes at a time is refused", "[kernels]") {
  const Array x = normals({1, 2, 16}, 1);
  const Tensor shifted = put(x).columns(4, 8);
  const Tensor y = blank({1, 2, 8});
  const std::string error = error_of([&] { launch(Copy{in(shifted), {}, out(y)}); });
  if (on_cuda()) {
    CHECK(error.starts_with("copy: rows must be 16-byte aligned"));
  } else {
    CHECK(fetch(y)(0, 1, 0) == x(0, 1, 4));
  }
}

}  // namespace
}  // namespace dither::test
