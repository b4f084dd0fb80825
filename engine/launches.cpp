#include "engine/launches.h"

#include "kernels/copy/copy.h"
#include "kernels/core/check.h"
#include "kernels/core/error.h"
#include "kernels/sum/sum.h"

namespace dither {

void copy(Program& program, const Tensor& source, const Tensor& target, const Tensor& addend) {
  for (const Tensor& term : {source, addend}) {
    if (term) require_shape("copy", "a term", term, target);
  }
  program.add([=](Binder& b) {
    return kernels::Copy{b.read(source), b.read(addend), b.write(target)};
  });
}

void matmul(Program& program, const Tensor& a, const Tensor& b, const Tensor& result,
            kernels::MatmulOptions options, const Tensor& addend) {
  const auto turned = [](Shape s, bool yes) { return yes ? Shape{s.batch, s.cols, s.rows} : s; };
  const Shape left = turned(a.shape(), options.transpose_a);
  require_shape("matmul", "op(a)", left, {result.batch, result.rows, left.cols});
  require_shape("matmul", "op(b)", turned(b.shape(), options.transpose_b),
                {result.batch, left.cols, result.cols});
  if (addend) require_shape("matmul", "the addend", addend, result);
  program.add([=](Binder& bind) {
    return kernels::Matmul{bind.read(a), bind.read(b), bind.read(addend), bind.write(result),
                           options};
  });
}

Tensor partial_sums(const Shape& shape) {
  return Tensor::temporary(DType::f32, {1, shape.batch * shape.rows, slices_per_row(shape)});
}

void sum_rows(Program& program, const Tensor& terms, const Tensor& totals) {
  require(terms.batch == 1 && totals.dense() && totals.elements() == terms.rows,
          "sum_rows: the rows of {} do not match totals of {}", to_string(terms),
          to_string(totals));
  program.add([=](Binder& b) { return kernels::Sum{b.read(terms), b.write(totals)}; });
}

void sum_squares(Program& program, const Tensor& values, const Tensor& result,
                 const Tensor& origin) {
  const Tensor partials = partial_sums(values);
  program.add([=](Binder& b) {
    return kernels::SumSquares{b.read(values), b.write(partials), b.read(origin)};
  });
  sum_rows(program, partials.reshaped({1, 1, partials.elements()}), result);
}

}  // namespace dither
