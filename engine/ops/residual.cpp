#include <utility>

#include "engine/ops/ops.h"
#include "kernels/core/check.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

// Gate, branch and stream are empty where no branch was pending.
struct Operands {
  Var x, gate, branch, shift, scale, stream, y;
  Tensor moments;
  kernels::Norm norm;
};

// The kernels write every gradient, so one that is not wanted goes to a temporary.
Tensor target_for(const Var& operand) {
  if (!operand || operand.wants_gradient()) return operand.gradient_to_write();
  return operand.tape().program().activation(operand.value().shape());
}

void backward(Program& program, const Operands& o) {
  const Tensor d_y = o.y.gradient();
  const Tensor d_stream = o.stream.has_gradient() ? o.stream.gradient() : Tensor{};
  const Index slabs = ceil_div(d_y.rows, kernels::AdaNormBackward::kSlab);
  const Tensor partials = Tensor::temporary(DType::f32, {d_y.batch, slabs, 3 * d_y.cols});

  program.add([=, d_x = target_for(o.x), d_branch = target_for(o.branch)](Binder& b) {
    return kernels::AdaNormBackward{.stream = b.read((o.stream ? o.stream : o.x).value()),
                                    .gate = b.read(o.gate.value()),
                                    .branch = b.read(o.branch.value()),
                                    .scale = b.read(o.scale.value()),
                                    .moments = b.read(o.moments),
                                    .d_y = b.read(d_y),
                                    .d_stream = b.read(d_stream),
                                    .d_x = b.write(d_x),
                                    .d_branch = b.write(d_branch),
                                    .partials = b.write(partials),
                                    .norm = o.norm};
  });
  program.add([partials, d_shift = target_for(o.shift), d_scale = target_for(o.scale),
               d_gate = target_for(o.gate)](Binder& b) {
    return kernels::ModulationGradient{b.read(partials), b.write(d_shift), b.write(d_scale),
                                       b.write(d_gate)};
  });
}

}  // namespace

void Residual::add_gated(const Var& gate, const Var& branch) {
  require(!branch_, "add_gated: the previous branch has not been through a norm");
  require_shape("add_gated", "the branch", branch.value(), x_.value());
  require_shape("add_gated", "the gate", gate.value(), {x_.value().batch, 1, x_.value().cols});
  gate_ = gate;
  branch_ = branch;
}

Var Residual::ada_norm(const Var& shift, const Var& scale, float epsilon) {
  Tape& tape = x_.tape();
  Program& program = tape.program();
  const Shape shape = x_.value().shape();
  require_shape("ada_norm", "the shift", shift.value(), {shape.batch, 1, shape.cols});
  require_shape("ada_norm", "the scale", scale.value(), {shape.batch, 1, shape.cols});

  const Var stream = branch_ ? tape.result(program.activation(shape)) : Var{};
  const Operands o{.x = x_,
                   .gate = std::exchange(gate_, {}),
                   .branch = std::exchange(branch_, {}),
                   .shift = shift,
                   .scale = scale,
                   .stream = stream,
                   .y = tape.result(program.activation(shape)),
                   .moments = Tensor::temporary(DType::f32, {shape.batch, shape.rows, 2}),
                   .norm = {norm_.centred, epsilon}};
  program.add([o](Binder& b) {
    return kernels::AdaNorm{.x = b.read(o.x.value()),
                            .gate = b.read(o.gate.value()),
                            .branch = b.read(o.branch.value()),
                            .shift = b.read(o.shift.value()),
                            .scale = b.read(o.scale.value()),
                            .stream = b.write(o.stream.value()),
                            .y = b.write(o.y.value()),
                            .moments = b.write(o.moments),
                            .norm = o.norm};
  });
  tape.on_backward([o, &program] { backward(program, o); });
  if (stream) x_ = stream;
  return o.y;
}

}  // namespace dither
