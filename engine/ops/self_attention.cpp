#include "engine/ops/ops.h"
#include "kernels/attention/attention.h"
#include "kernels/core/check.h"
#include "kernels/core/error.h"
#include "kernels/qk_rope/qk_rope.h"

namespace dither {

void normalise_and_rotate(const Var& qkv, const Rope& rope) {
  Program& program = qkv.tape().program();
  const Tensor qk = qkv.value().columns(0, 2 * rope.rotations.cols);
  const Tensor inverse_rms =
      Tensor::temporary(DType::f32, {qk.batch, qk.rows, qk.cols / rope.head_dim});
  program.add([=](Binder& b) {
    return kernels::QkRope{b.update(qk), b.read(rope.rotations), b.write(inverse_rms),
                           rope.head_dim};
  });

  qkv.tape().on_backward([=, &program] {
    program.add([=, d_qk = qkv.gradient().columns(0, qk.cols)](Binder& b) {
      return kernels::QkRopeBackward{b.read(qk), b.read(rope.rotations), b.read(inverse_rms),
                                     b.update(d_qk), rope.head_dim};
    });
  });
}

Var attend(const Var& qkv, Index head_dim) {
  Program& program = qkv.tape().program();
  const Tensor& input = qkv.value();
  Var out = qkv.tape().result(program.activation({input.batch, input.rows, input.cols / 3}));
  const Shape statistics = kernels::attention_statistics(out.value(), head_dim);
  const Tensor log_sums = Tensor::temporary(DType::f32, statistics);
  program.add([=](Binder& b) {
    return kernels::Attention{b.read(input), b.write(out.value()), b.write(log_sums), head_dim};
  });

  qkv.tape().on_backward([=, &program] {
    const Tensor deltas = Tensor::temporary(DType::f32, statistics);
    program.add([=, d_out = out.gradient(), d_qkv = qkv.gradient_to_write()](Binder& b) {
      return kernels::AttentionBackward{.qkv = b.read(input),
                                        .out = b.read(out.value()),
                                        .log_sums = b.read(log_sums),
                                        .d_out = b.read(d_out),
                                        .deltas = b.write(deltas),
                                        .d_qkv = b.write(d_qkv),
                                        .head_dim = head_dim};
    });
  });
  return out;
}

Var self_attention(const Var& x, const Weight& qkv, const Weight& out, const Rope& rope) {
  const Index width = qkv.rows / 3;
  require(qkv.rows % (3 * rope.head_dim) == 0,
          "self_attention: the {} rows of {} are not q, k and v in heads of {}", qkv.rows, qkv.name,
          rope.head_dim);
  require_shape("self_attention", "the rotations", rope.rotations, {1, x.value().rows, width});
  const Var projected = linear(x, qkv);
  normalise_and_rotate(projected, rope);
  return linear(attend(projected, rope.head_dim), out);
}

}  // namespace dither
