#include "engine/ops/products.h"
#include "kernels/attention/hopper.h"
#include "kernels/core/check.h"
#include "kernels/core/error.h"
#include "kernels/qk_rope/hopper.h"
#include "kernels/qk_rope/qk_rope.h"

namespace dither {
namespace {

using kernels::Schedule;

// q, k and v, with q and k normalised and turned.
struct Rotated {
  Var qkv;
  Rope rope;
  Tensor inverse_rms;

  Rotated(const Var& values, const Rope& turns)
      : qkv(values),
        rope(turns),
        inverse_rms(
            qkv.tape().saved(DType::f32, {qk().batch, qk().rows, qk().cols / rope.head_dim})) {}

  Tensor qk() const { return qkv.value().columns(0, 2 * rope.rotations.cols); }
};

void rotate_in_place(const Rotated& r) {
  r.qkv.tape().program().add([=](Binder& b) {
    return kernels::QkRope{b.update(r.qk()), b.read(r.rope.rotations), b.write(r.inverse_rms),
                           r.rope.head_dim};
  });
}

void rotate_in_product(const Projection& projection, const Rotated& r, Schedule schedule) {
  r.qkv.tape().program().add([=](Binder& b) {
    return kernels::MatmulQkRope{.x = b.read(projection.input.flat()),
                                 .weight = b.read(projection.weight.value()),
                                 .rotations = b.read(r.rope.rotations),
                                 .qkv = b.write(r.qkv.value().flat()),
                                 .inverse_rms = b.write(r.inverse_rms.flat()),
                                 .head_dim = r.rope.head_dim,
                                 .schedule = schedule};
  });
}

void rotate_gradient_back(const Rotated& r) {
  r.qkv.tape().on_backward([=] {
    r.qkv.tape().program().add([=, d_qk = r.qkv.gradient().columns(0, r.qk().cols)](Binder& b) {
      return kernels::QkRopeBackward{b.read(r.qk()), b.read(r.rope.rotations),
                                     b.read(r.inverse_rms), b.update(d_qk), r.rope.head_dim};
    });
  });
}

struct Attended {
  Tensor out, log_sums;
};

Attended attend_forward(const Var& qkv, Index head_dim) {
  Program& program = qkv.tape().program();
  const Tensor& input = qkv.value();
  const Tensor out = program.activation({input.batch, input.rows, input.cols / 3});
  const Tensor log_sums =
      qkv.tape().saved(DType::f32, kernels::attention_statistics(out, head_dim));
  const auto bind = [=](Binder& b) {
    return kernels::Attention{b.read(input), b.write(out), b.write(log_sums), head_dim};
  };
  Variants variants{{"portable", Family::portable, [&] { program.add(bind); }}};
  if (input.rows <= kernels::kShortTokens) {
    variants.push_back({"hopper", Family::hopper, [&] {
                          program.add([=](Binder& b) { return kernels::ShortAttention{bind(b)}; });
                        }});
  }
  program.choose(choice_name("attention", input, out.cols), variants);
  return {out, log_sums};
}

// Its backward pass is two kernels: the product that also leaves δ, and all the rest.
Projection attend_short_sequence(const Rotated& r, const Weight& weight, Schedule schedule) {
  Tape& tape = r.qkv.tape();
  Program& program = tape.program();
  const Attended attended = attend_forward(r.qkv, r.rope.head_dim);
  const Tensor out = attended.out;
  Projection result = begin_projection(tape.constant(out), weight);
  tape.on_backward([=, &program] {
    send_weight_gradient(result);
    const Tensor d_out = program.activation(out.shape());
    const Tensor deltas =
        Tensor::temporary(DType::f32, attended.log_sums.shape()).columns(0, out.rows);
    program.add([=, d_projected = result.y.gradient()](Binder& b) {
      return kernels::MatmulDeltas{.d_projected = b.read(d_projected.flat()),
                                   .weight = b.read(result.weight.value()),
                                   .out = b.read(out.flat()),
                                   .d_out = b.write(d_out.flat()),
                                   .deltas = b.write(deltas),
                                   .schedule = schedule};
    });
    program.add([=, d_qkv = r.qkv.gradient_to_write()](Binder& b) {
      return kernels::ShortAttentionBackward{
          .qkv = b.read(r.qkv.value()),
          .d_out = b.read(d_out),
          .log_sums = b.read(attended.log_sums.columns(0, out.rows)),
          .deltas = b.read(deltas),
          .rotations = b.read(r.rope.rotations),
          .inverse_rms = b.read(r.inverse_rms),
          .d_qkv = b.write(d_qkv),
          .head_dim = r.rope.head_dim};
    });
  });
  return result;
}

}  // namespace

void normalise_and_rotate(const Var& qkv, const Rope& rope) {
  const Rotated rotated(qkv, rope);
  rotate_in_place(rotated);
  rotate_gradient_back(rotated);
}

Var attend(const Var& qkv, Index head_dim) {
  Program& program = qkv.tape().program();
  const Attended attended = attend_forward(qkv, head_dim);
  Var out = qkv.tape().result(attended.out);
  qkv.tape().on_backward([=, &program] {
    const Tensor deltas = Tensor::temporary(DType::f32, attended.log_sums.shape());
    program.add([=, d_out = out.gradient(), d_qkv = qkv.gradient_to_write()](Binder& b) {
      return kernels::AttentionBackward{.qkv = b.read(qkv.value()),
                                        .out = b.read(out.value()),
                                        .log_sums = b.read(attended.log_sums),
                                        .d_out = b.read(d_out),
                                        .deltas = b.write(deltas),
                                        .d_qkv = b.write(d_qkv),
                                        .head_dim = head_dim};
    });
  });
  return out;
}

Projection self_attention(const Var& x, const Weight& qkv, const Weight& out, const Rope& rope) {
  Program& program = x.tape().program();
  const Index width = qkv.rows / 3;
  require(qkv.rows % (3 * rope.head_dim) == 0,
          "self_attention: the {} rows of {} are not q, k and v in heads of {}", qkv.rows, qkv.name,
          rope.head_dim);
  require_shape("self_attention", "the rotations", rope.rotations, {1, x.value().rows, width});

  const Projection projection = project(x, qkv);
  const Rotated rotated(projection.y, rope);
  program.choose(choice_name("qk_rope", x.value(), qkv.rows),
                 with_hopper_gemm(
                     [&] {
                       projection.finish();
                       rotate_in_place(rotated);
                     },
                     [&](Schedule schedule) { rotate_in_product(projection, rotated, schedule); }));

  Projection result;
  Variants variants = with_hopper_gemm(
      [&] {
        rotate_gradient_back(rotated);
        result = project(attend(rotated.qkv, rope.head_dim), out);
      },
      [&](Schedule schedule) { result = attend_short_sequence(rotated, out, schedule); });
  if (x.value().rows > kernels::kShortTokens || !x.tape().training()) variants.resize(1);
  program.choose(choice_name("attention_backward", rotated.qkv.value(), width), variants);
  return result;
}

}  // namespace dither
