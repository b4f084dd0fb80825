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

}  // namespace
}  // namespace dither::test
