#include "engine/ops/products.h"
#include "kernels/core/error.h"
#include "kernels/swiglu/hopper.h"
#include "kernels/swiglu/swiglu.h"

namespace dither {
namespace {

// The first product ends in SwiGLU, and the second one's input gradient in SwiGLU's.
Projection fused_feed_forward(const Var& x, const Weight& in, const Weight& out,
                              kernels::Schedule schedule) {
  Tape& tape = x.tape();
  Program& program = tape.program();
  const Projection both = project(x, in);  // only its gradient is ever stored
  const Index width = both.y.value().cols / 2;
  const Tensor y = program.activation({both.input.batch, both.input.rows, width});
  const Tensor gate = tape.saved(y.dtype, y.flat().shape());
  program.add([=](Binder& b) {
    return kernels::MatmulSwiglu{{},
                                 b.read(both.input.flat()),
                                 b.read(both.weight.value()),
                                 b.write(y.flat()),
                                 b.write(gate),
                                 schedule};
  });

  Projection result = begin_projection(tape.constant(y), out);
  tape.on_backward([=, &program] {
    send_weight_gradient(result);
    program.add(
        [=, d_out = result.y.gradient(), d_both = both.y.gradient_to_write().flat()](Binder& b) {
          return kernels::MatmulSwigluBackward{.d_out = b.read(d_out.flat()),
                                               .weight = b.read(result.weight.value()),
                                               .y = b.read(y.flat()),
                                               .gate = b.read(gate),
                                               .d_value = b.write(d_both.columns(0, width)),
                                               .d_gate = b.write(d_both.columns(width, width)),
                                               .schedule = schedule};
        });
  });
  return result;
}

}  // namespace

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

Projection feed_forward(const Var& x, const Weight& in, const Weight& out) {
  Projection result;
  Variants variants = with_hopper_gemm(
      [&] { result = project(swiglu(linear(x, in)), out); },
      [&](kernels::Schedule schedule) { result = fused_feed_forward(x, in, out, schedule); });
  if (in.rows / 2 % kernels::Tiling::kStep != 0) variants.resize(1);
  x.tape().program().choose(choice_name("swiglu", x.value(), in.rows), variants);
  return result;
}

}  // namespace dither
