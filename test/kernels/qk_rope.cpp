#include "kernels/qk_rope/qk_rope.h"

#include "test/support/calculus.h"

namespace dither::test {
namespace {

TEST_CASE("qk_rope and its gradient", "[kernels]") {
  const Index head_dim = GENERATE(64, 128);
  const Index heads = GENERATE(1, 3);
  const double size = GENERATE(2.0, 3e-4);  // at the second, epsilon is half of the denominator
  const Index width = heads * head_dim;
  const Shape shape{2, 9, 3 * width};
  const Array x = normals(shape, 1, compute(), size);
  const Array d_y = normals(shape, 2);
  const Array angles = normals({1, shape.rows, width / 2}, 3, DType::f32, 3);

  Calculus calculus;
  const auto u = calculus.input(x);
  Array y(shape);
  each_place({shape.batch, shape.rows, 3 * heads}, [&](Index b, Index r, Index head) {
    const Index first = head * head_dim;
    Real squares = calculus.zero();
    for (Index c = first; c < first + head_dim; ++c) squares = squares + pow(u(b, r, c), 2);
    const Real inverse = pow(squares * (1 / static_cast<double>(head_dim)) + 0x1p-23, -0.5);
    for (Index c = first; c < first + head_dim; ++c) {
      const double angle = angles(0, r, c % width / 2);
      const Real turned =
          u(b, r, c) * std::cos(angle) + u(b, r, c ^ 1) * ((c % 2 == 1 ? 1 : -1) * std::sin(angle));
      y(b, r, c) = calculus.output(c < 2 * width ? turned * inverse : u(b, r, c), d_y(b, r, c));
    }
  });
  calculus.differentiate();

  const Tensor rotations = put(tabulate({1, shape.rows, width},
                                        [&](Index, Index r, Index c) {
                                          return c % 2 == 0 ? std::cos(angles(0, r, c / 2))
                                                            : std::sin(angles(0, r, c / 2));
                                        }),
                               DType::f32);
  const Tensor qkv = put(x);
  const Tensor qk = qkv.columns(0, 2 * width);
  const Tensor inverse_rms = blank({shape.batch, shape.rows, 2 * heads}, DType::f32);
  launch(kernels::QkRope{out(qk), in(rotations), out(inverse_rms), head_dim});
  check_rounded_once(qkv, y);

  // The kernel starts from the rounded result. That moves its projection onto the result, which is
  // about a typical value over √head_dim, by a rounding or two.
  const Tensor d_qkv = put(d_y);
  launch(kernels::QkRopeBackward{in(qk), in(rotations), in(inverse_rms),
                                 out(d_qkv.columns(0, 2 * width)), head_dim});
  check_rounded_once(d_qkv, calculus.gradient(u), 4e-6 + unit_roundoff(compute()) / 2);
}

}  // namespace
}  // namespace dither::test
