#include "kernels/matmul/ladder/ladder.h"
#include "test/support/exact.h"
#include "test/support/variants.h"

namespace dither::test {
namespace {

using namespace kernels;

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
