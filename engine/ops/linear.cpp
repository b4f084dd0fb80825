#include "engine/launches.h"
#include "engine/ops/ops.h"
#include "kernels/core/error.h"

namespace dither {

Var linear(const Var& x, const Weight& weight, float scale) {
  Program& program = x.tape().program();
  const Tensor& input = x.value();
  const Var w = x.tape().parameter(weight);
  require(input.cols == w.value().cols, "linear: {} takes rows of {}, but got {}", weight.name,
          w.value().cols, input.cols);

  Var y = x.tape().result(program.activation({input.batch, input.rows, w.value().rows}));
  matmul(program, input.flat(), w.value(), y.value().flat(), {.transpose_b = true, .alpha = scale});

  x.tape().on_backward([=, &program] {
    const Tensor d_y = y.gradient().flat();
    const Var::Sum d_w = w.gradient_to_add();
    matmul(program, d_y, input.flat(), d_w.target, {.transpose_a = true, .alpha = scale},
           d_w.addend);
    if (!x.wants_gradient()) return;
    const Var::Sum d_x = x.gradient_to_add();
    matmul(program, d_y, w.value(), d_x.target.flat(), {.alpha = scale}, d_x.addend.flat());
  });
  return y;
}

}  // namespace dither
