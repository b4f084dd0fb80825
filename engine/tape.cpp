#include "engine/tape.h"

#include <algorithm>
#include <utility>

#include "engine/launches.h"
#include "kernels/core/error.h"

namespace dither {

Tensor Var::gradient() const {
  if (!std::exchange(node_->written, true)) copy(tape().program(), {}, node_->gradient);
  return node_->gradient;
}

Tensor Var::gradient_to_write() const {
  if (!wants_gradient()) return {};
  if (!node_->written && node_->gradient.dtype == value().dtype) return gradient_to_add().target;
  Tensor part = Tensor::temporary(value().dtype, value().shape());
  tape().unsettled_.emplace_back(*this, part);
  return part;
}

Var::Sum Var::gradient_to_add() const {
  return {node_->gradient, std::exchange(node_->written, true) ? node_->gradient : Tensor{}};
}

void Var::give_gradient(const Tensor& part) const {
  if (!wants_gradient()) return;
  if (!node_->written && !node_->pinned && part.dtype == node_->gradient.dtype) {
    node_->gradient = part;
    node_->written = true;
    return;
  }
  const Sum sum = gradient_to_add();
  copy(tape().program(), part, sum.target, sum.addend);
}

Var Tape::constant(const Tensor& value) { return Var({this, value}); }

Var Tape::parameter(const Weight& weight) {
  Var& var = parameters_[{weight.gradient.buffer().get(), weight.gradient.offset()}];
  if (!var) var = result(weight.compute, weight.gradient);
  return var;
}

Var Tape::result(const Tensor& value) {
  Var var = result(value, Tensor::temporary(value.dtype, value.shape()));
  var.node_->pinned = false;
  return var;
}

Var Tape::result(const Tensor& value, const Tensor& gradient) {
  return training() ? Var({this, value, gradient, true}) : constant(value);
}

void Tape::on_backward(std::function<void()> step) {
  if (!training()) return;
  steps_.emplace_back([this, scope = program_.scope(), inner = std::move(step)] {
    program_.trace_within(scope, inner);
  });
}

void Tape::settle() {
  for (const auto& [var, part] : std::exchange(unsettled_, {})) var.give_gradient(part);
}

void Tape::backward() {
  program_.begin_section("backward");
  settle();
  for (; !steps_.empty(); steps_.pop_back()) {
    steps_.back()();
    settle();
  }
}

void Tape::micro_batches(Index batch, Index at_once,
                         const std::function<void(Index, Index)>& forward) {
  require(ceil_div(batch, at_once) <= kMostParts,
          "a batch of {} makes more than {} micro-batches of {}", batch, kMostParts, at_once);
  for (Index first = 0; first < batch; first += at_once) {
    program_.begin_section("forward");
    forward(first, std::min(at_once, batch - first));
    backward();
  }
}

}  // namespace dither
