#include "kernels/embedding/embedding.h"

#include "engine/ops/ops.h"
#include "kernels/core/check.h"
#include "kernels/timestep/timestep.h"

namespace dither {

Var time_features(Tape& tape, const Tensor& t) {
  const Tensor features = tape.program().activation({t.batch, 1, kernels::kTimeFeatures});
  tape.program().add([=](Binder& b) {
    return kernels::TimeFeatures{b.read(t), b.write(features)};
  });
  return tape.constant(features);
}

Var add_embedding(const Var& x, const Weight& table, const Tensor& labels) {
  Program& program = x.tape().program();
  const Var entries = x.tape().parameter(table);
  require_shape("add_embedding", "x", x.value(), {labels.batch, 1, entries.value().cols});
  Var y = x.tape().result(program.activation(x.value().shape()));
  program.add([=](Binder& b) {
    return kernels::AddEmbedding{b.read(x.value()), b.read(entries.value()), b.read(labels),
                                 b.write(y.value())};
  });

  x.tape().on_backward([=, &program] {
    const Tensor d_y = y.gradient();
    program.add([=, sum = entries.gradient_to_add()](Binder& b) {
      const bool accumulate = static_cast<bool>(sum.addend);
      return kernels::EmbeddingBackward{b.read(d_y), b.read(labels),
                                        accumulate ? b.update(sum.target) : b.write(sum.target),
                                        accumulate};
    });
    x.give_gradient(d_y);
  });
  return y;
}

}  // namespace dither
