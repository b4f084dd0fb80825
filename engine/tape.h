// Autograd. An op appends its forward launches to the program at once, and leaves on the tape a
// function that appends its backward ones. The tape is unwound once, while tracing.
//
// A gradient's first writer overwrites it and later ones add, so nothing is cleared beforehand.
// That rule also sums the weights' gradients over micro-batches.
#pragma once

#include <functional>
#include <map>

#include "engine/parameters.h"
#include "engine/program.h"

namespace dither {

class Tape;

// A value, and the gradient that its readers send back. Copies refer to the same one.
class Var {
 public:
  // An empty Var stands for an operand that is absent. Its tensors are all empty.
  Var() = default;

  explicit operator bool() const { return node_->tape != nullptr; }
  Tape& tape() const { return *node_->tape; }
  const Tensor& value() const { return node_->value; }
  bool wants_gradient() const { return static_cast<bool>(node_->gradient); }
  bool has_gradient() const { return node_->written; }

  // For the op that made this value: the sum of what was sent back, or zeros.
  Tensor gradient() const;

  // For an op that read this value, three ways to send a gradient back.
  // A tensor like the value, for a kernel to overwrite. Empty if no gradient is wanted.
  Tensor gradient_to_write() const;
  // For a kernel that can add by itself: target = its part + addend, which is empty the first time.
  struct Sum {
    Tensor target, addend;
  };
  Sum gradient_to_add() const;
  // A tensor that is computed already, and that nothing else will use again.
  void give_gradient(const Tensor& part) const;

 private:
  friend Tape;
  struct Node {
    Tape* tape = nullptr;
    Tensor value, gradient;
    bool pinned = false;  // the gradient is part of something larger, and must stay there
    bool written = false;
  };
  explicit Var(Node node) : node_(std::make_shared<Node>(std::move(node))) {}

  std::shared_ptr<Node> node_ = std::make_shared<Node>();
};

enum class Mode { training, inference };

class Tape {
 public:
  // Each micro-batch is traced anew, so their number sets the program's length.
  static constexpr Index kMostParts = 1024;

  explicit Tape(Program& program, Mode mode = Mode::training) : program_(program), mode_(mode) {}
  Tape(const Tape&) = delete;

  Program& program() const { return program_; }

  // For what a forward kernel leaves only for the backward pass: empty if there will be none.
  Tensor saved(DType dtype, Shape shape) const {
    return training() ? Tensor::temporary(dtype, shape) : Tensor{};
  }
  bool training() const { return mode_ == Mode::training; }

  Var constant(const Tensor& value);
  Var parameter(const Weight& weight);
  // An op's result.
  Var result(const Tensor& value);
  // The same, for an op that chooses where the gradient lies.
  Var result(const Tensor& value, const Tensor& gradient);

  void on_backward(std::function<void()> step);
  // Appends the backward launches of all ops since the last call.
  void backward();

  // Traces `forward(first, count)`, which ends in a loss, and then its backward pass, for each part
  // of a batch. One part's activations are dead before the next one's are born.
  void micro_batches(Index batch, Index at_once, const std::function<void(Index, Index)>& forward);

 private:
  friend Var;
  void settle();

  Program& program_;
  Mode mode_;
  std::vector<std::function<void()>> steps_;
  std::map<std::pair<const Buffer*, Index>, Var> parameters_;  // by their gradients' places
  // Parts of gradients that are being written, and are to be added once they are.
  std::vector<std::pair<Var, Tensor>> unsettled_;
};

}  // namespace dither
