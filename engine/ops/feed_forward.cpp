#include "engine/ops/ops.h"
#include "kernels/core/error.h"
#include "kernels/swiglu/swiglu.h"

namespace dither {

Var swiglu(const Var& x) {
  Program& program = x.tape().program();
  const Tensor& input = x.value();
  require(input.cols % 2 == 0, "swiglu: a row of {} has no halves", input.cols);
  Var y = x.tape().result(program.activation({input.batch, input.rows, input.cols / 2}));
  program.add([=](Binder& b) { return kernels::Swiglu{b.read(input), b.write(y.value())}; });

  x.tape().on_backward([=, &program] {
    if (!x.wants_gradient()) return;
    program.add([input, d_y = y.gradient(), d_x = x.gradient_to_write()](Binder& b) {
      return kernels::SwigluBackward{b.read(input), b.read(d_y), b.write(d_x)};
    });
  });
  return y;
}

Var feed_forward(const Var& x, const Weight& in, const Weight& out) {
  return linear(swiglu(linear(x, in)), out);
}

}  // namespace dither
