#include "kernels/silu/silu.h"

#include "engine/ops/ops.h"

namespace dither {

Var silu(const Var& x) {
  Program& program = x.tape().program();
  Var y = x.tape().result(program.activation(x.value().shape()));
  program.add([=](Binder& b) { return kernels::Silu{b.read(x.value()), b.write(y.value())}; });

  x.tape().on_backward([=, &program] {
    if (!x.wants_gradient()) return;
    program.add([x, d_y = y.gradient(), d_x = x.gradient_to_write()](Binder& b) {
      return kernels::SiluBackward{b.read(x.value()), b.read(d_y), b.write(d_x)};
    });
  });
  return y;
}

}  // namespace dither
