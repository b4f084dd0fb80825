#include "kernels/matmul/ladder/ladder.h"
#include "test/support/exact.h"
#include "test/support/variants.h"

namespace dither::test {
namespace {

using namespace kernels;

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

TEST_CASE("every GEMM is exact, at any size", "[kernels][hopper]") {
  // Rows, columns and depth: the least; ragged; more steps than stages; more tiles than a band.
  const Shape size =
      GENERATE(Shape{1, 16, 16}, Shape{257, 272, 80}, Shape{130, 144, 592}, Shape{2400, 272, 16});
  // The first is what the ladder's lower rungs are for.
  const MatmulOptions options =
      GENERATE(MatmulOptions{.transpose_b = true}, MatmulOptions{.transpose_b = true, .alpha = 0.5},
               MatmulOptions{.alpha = 0.5});
  const bool transposed = options.transpose_b;
  const Array a = whole_numbers({1, size.batch, size.cols}, 1);
  const Array b = whole_numbers(
      transposed ? Shape{1, size.rows, size.cols} : Shape{1, size.cols, size.rows}, 2);
  Array expected({1, size.batch, size.rows});
  each_place(size, [&](Index i, Index j, Index k) {
    expected(0, i, j) += options.alpha * a(0, i, k) * (transposed ? b(0, j, k) : b(0, k, j));
  });
  for (const Rung<Matmul>& rung : rungs_under_test(gemm_ladder())) {
    if (options.alpha != 1 && on_cuda() && std::string_view(rung.file).starts_with("matmul/ladder"))
      continue;
    CAPTURE(size.batch, size.rows, size.cols, rung.name, transposed, options.alpha);
    const Framed left(a, compute()), result(expected, compute());
    put_into(left.view, a);
    launch(OnRung<Matmul>{{in(left.view), in(put(b)), {}, out(result.view), options}, rung.start});
    check_rounded_once(result.view, expected, 0);
    result.check_frame();
  }
}

}  // namespace
}  // namespace dither::test
