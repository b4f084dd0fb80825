#include "kernels/matmul/matmul.h"
#include "kernels/squared_error/squared_error.h"
#include "kernels/sum/sum.h"
#include "test/support/rig.h"

namespace dither::test {
namespace {

using namespace kernels;

TEST_CASE("the squared norm of each row", "[kernels]") {
  const Shape shape =
      GENERATE(Shape{1, 1, 8}, Shape{1, 3, 2 * kSlice + 40}, Shape{1, 1, 258 * kSlice});
  const Array x = normals(shape, 1, DType::f32);
  Array norms({shape.rows});
  each_place(shape, [&](Index, Index r, Index c) { norms(r) += std::pow(x(0, r, c), 2); });

  const Tensor partials = blank({1, shape.rows, slices_per_row(shape)}, DType::f32);
  const Tensor result = blank(norms, DType::f32);
  launch(SumSquares{in(put(x, DType::f32)), out(partials)});
  launch(Sum{in(partials), out(result)});
  check_rounded_once(result, norms, 1e-6);
}

TEST_CASE("the squared error and its gradient", "[kernels]") {
  const Shape shape{3, 1, GENERATE(Index{48}, kSlice + 2560)};
  const Array prediction = normals(shape, 1);
  const Array target = normals(shape, 2, DType::f32);
  const Array weights = normals({3}, 3, DType::f32, 1, 5);
  Array losses({3});
  const Array gradient = tabulate(shape, [&](Index b, Index, Index c) {
    const double error = prediction(b, 0, c) - target(b, 0, c);
    losses(b) += weights(b) * error * error;
    return 2 * weights(b) * error;
  });

  const Tensor partials = blank({1, 3, slices_per_row(shape)}, DType::f32);
  const Tensor d_prediction = blank(shape);
  const Tensor result = blank(losses, DType::f32);
  launch(SquaredError{in(put(prediction)), in(put(target, DType::f32)),
                      in(put(weights, DType::f32)), out(partials), out(d_prediction)});
  launch(Sum{in(partials), out(result)});
  check_rounded_once(result, losses, 1e-6);
  check_rounded_once(d_prediction, gradient);
}

TEST_CASE("products in every arrangement", "[kernels]") {
  const MatmulOptions options{GENERATE(false, true), GENERATE(false, true), 0.75F, -2};
  const Index batch = GENERATE(1, 3);
  const DType type = on_cuda() ? GENERATE(DType::bf16, DType::f16) : DType::f32;
  const DType result_type = GENERATE(false, true) ? DType::f32 : type;
  // A side that counts images need not be a multiple of anything.
  const Index depth = options.transpose_a && !options.transpose_b ? 37 : 40;
  const Shape shape{batch, options.transpose_a ? 24 : 21, 56};
  const auto turned = [](Shape s, bool yes) { return yes ? Shape{s.batch, s.cols, s.rows} : s; };
  const Array a = normals(turned({batch, shape.rows, depth}, options.transpose_a), 1, type);
  const Array b = normals(turned({batch, depth, shape.cols}, options.transpose_b), 2, type);
  const Array c = normals(shape, 3, result_type);
  const Array product = tabulate(shape, [&](Index n, Index i, Index j) {
    double sum = 0;
    for (Index k = 0; k < depth; ++k) {
      sum += (options.transpose_a ? a(n, k, i) : a(n, i, k)) *
             (options.transpose_b ? b(n, j, k) : b(n, k, j));
    }
    return options.alpha * sum;
  });
  const Array with_addend =
      tabulate(shape, [&](auto... at) { return product(at...) + options.beta * c(at...); });

  const Tensor left = put(a, type);
  const Tensor right = put(b, type);
  const Tensor addend = put(c, result_type);
  const Tensor result = blank({batch, shape.rows, 64}, result_type).columns(8, shape.cols);
  launch(Matmul{in(left), in(right), {}, out(result), options});
  check_rounded_once(result, product);
  launch(Matmul{in(left), in(right), in(addend), out(result), options});
  check_rounded_once(result, with_addend);
  launch(Matmul{in(left), in(right), in(addend), out(addend), options});
  check_rounded_once(addend, with_addend);
}

}  // namespace
}  // namespace dither::test
