#include <utility>

#include "engine/ops/products.h"
#include "kernels/ada_norm/hopper.h"
#include "kernels/core/check.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

// Where no branch was pending, gate and branch are empty, and the stream has x's value. It still
// has a gradient of its own, which the backward kernel adds in passing.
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

// Of the stream, or of x and the branch.
void normalise(Program& program, const Operands& o, bool adds) {
  program.add([=](Binder& b) {
    return kernels::AdaNorm{.x = b.read((adds ? o.x : o.stream).value()),
                            .gate = adds ? b.read(o.gate.value()) : In{},
                            .branch = adds ? b.read(o.branch.value()) : In{},
                            .shift = b.read(o.shift.value()),
                            .scale = b.read(o.scale.value()),
                            .stream = adds ? b.write(o.stream.value()) : Out{},
                            .y = b.write(o.y.value()),
                            .moments = b.write(o.moments),
                            .norm = o.norm};
  });
}

void add_in_product(Program& program, const Operands& o, const Projection& branch,
                    kernels::Schedule schedule, bool with_norm) {
  program.add([=, kept = o.y.tape().training() ? o.branch.value() : Tensor{}](Binder& b) {
    kernels::MatmulResidual args{.input = b.read(branch.input.flat()),
                                 .weight = b.read(branch.weight.value()),
                                 .x = b.read(o.x.value().flat()),
                                 .gate = b.read(o.gate.value()),
                                 .branch = b.write(kept.flat()),
                                 .stream = b.write(o.stream.value().flat()),
                                 .norm = o.norm,
                                 .schedule = schedule};
    if (!with_norm) return args;
    args.shift = b.read(o.shift.value());
    args.scale = b.read(o.scale.value());
    args.y = b.write(o.y.value().flat());
    args.moments = b.write(o.moments.flat());
    return args;
  });
  if (!with_norm) normalise(program, o, /*adds=*/false);
}

void project_and_normalise(Program& program, const Operands& o, const Projection& branch) {
  const Index width = o.x.value().cols;
  Variants variants = with_hopper_gemm(
      [&] {
        branch.finish();
        normalise(program, o, /*adds=*/true);
      },
      [&](kernels::Schedule schedule) { add_in_product(program, o, branch, schedule, false); });
  if (width <= kernels::MatmulResidual::kMostNormWidth) {
    variants.insert(variants.begin() + 1,
                    {"hopper whole rows", Family::hopper,
                     [&] { add_in_product(program, o, branch, kernels::Schedule::wide, true); }});
  }
  if (width % kernels::Tiling::kStep != 0 || branch.scale != 1) variants.resize(1);
  program.choose(choice_name("residual", branch.input, width), variants);
}

void backward(Program& program, const Operands& o) {
  const Tensor d_y = o.y.gradient();
  const Tensor d_stream = o.stream.has_gradient() ? o.stream.gradient() : Tensor{};
  const Index slabs = kernels::AdaNormBackward::slabs_for(d_y);
  const Tensor partials = Tensor::temporary(DType::f32, {d_y.batch, slabs, 3 * d_y.cols});

  program.add([=, d_x = target_for(o.x), d_branch = target_for(o.branch)](Binder& b) {
    return kernels::AdaNormBackward{.stream = b.read(o.stream.value()),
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

void Residual::add_gated(const Var& gate, const Projection& branch) {
  add_gated(gate, branch.y);
  unfinished_ = branch;
}

Var Residual::ada_norm(const Var& shift, const Var& scale, float epsilon) {
  Tape& tape = x_.tape();
  Program& program = tape.program();
  const Shape shape = x_.value().shape();
  require_shape("ada_norm", "the shift", shift.value(), {shape.batch, 1, shape.cols});
  require_shape("ada_norm", "the scale", scale.value(), {shape.batch, 1, shape.cols});

  const Var stream = tape.result(branch_ ? program.activation(shape) : x_.value());
  const Operands o{.x = x_,
                   .gate = std::exchange(gate_, {}),
                   .branch = std::exchange(branch_, {}),
                   .shift = shift,
                   .scale = scale,
                   .stream = stream,
                   .y = tape.result(program.activation(shape)),
                   .moments = tape.saved(DType::f32, {shape.batch, shape.rows, 2}),
                   .norm = {norm_.centred, epsilon}};
  if (unfinished_.y) {
    project_and_normalise(program, o, std::exchange(unfinished_, {}));
  } else {
    normalise(program, o, /*adds=*/static_cast<bool>(o.branch));
  }
  tape.on_backward([o, &program] { backward(program, o); });
  x_ = stream;
  return o.y;
}

}  // namespace dither
