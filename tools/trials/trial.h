// An op on random operands, by itself: what `check` compares and `bench` times. The operands are
// values that bf16 holds exactly, so that every device gets the same ones.
#pragma once

#include "engine/executor.h"
#include "engine/tape.h"
#include "optim/optimizer.h"

namespace dither {

class Trial {
 public:
  // Makes its operands and traces its op. Any backward pass follows by itself.
  using Recipe = std::function<void(Trial&)>;

  // `limit` is on the relative error of its worst row.
  struct Result {
    std::string name;
    Tensor tensor;
    double limit;
  };

  using Values = std::vector<std::vector<float>>;  // of each result

  Trial(Device& device, const Recipe& recipe, const KernelChoices& kernels = {},
        Mode mode = Mode::training);
  // Those that it would make on the portable kernels. Nothing is allocated.
  static std::vector<Choice> choices(Device& device, const Recipe& recipe,
                                     Mode mode = Mode::training);

  // For a recipe.
  Backend backend() const { return program_.backend(); }
  Program& program() { return program_; }
  Tape& tape() { return tape_; }
  Tensor random(Shape shape, DType dtype, float deviation = 1, float mean = 0);
  void randomise(const Tensor& tensor, float deviation = 1, float mean = 0);
  // Whole numbers from 0 up to `end`.
  Tensor counts(Shape shape, DType dtype, Index end);
  // Their gradients become results.
  Var input(const std::string& name, Shape shape, double gradient_limit);
  Weight weight(Index rows, Index cols, double gradient_limit);
  // A result that gets a random gradient.
  void output(const Var& value, double limit);
  void result(std::string name, const Tensor& tensor, double limit);
  // Traces an update from random gradients.
  const Optimizer& update(const Parameters& parameters, const OptimizerConfig& config,
                          const Optimizer::Norms& squared = {});
  // An object that lives as long as the trial.
  template <class T, class... Args>
  T& own(Args&&... args) {
    const auto object = std::make_shared<T>(std::forward<Args>(args)...);
    owned_.push_back(object);
    return *object;
  }

  // Once it is made.
  const Executor& executor() const { return *executor_; }
  const std::vector<Launch>& launches() const { return executor_->program().launches(); }
  const std::vector<Result>& results() const { return results_; }
  // Of a dense tensor in fp32 or bf16.
  std::vector<float> values(const Tensor& tensor) const;
  Values all_values() const;

 private:
  Trial(Device& device, const KernelChoices& kernels, Mode mode);
  void trace(const Recipe& recipe);

  Device& device_;
  Program program_;
  Tape tape_;
  std::vector<std::shared_ptr<void>> owned_;
  std::vector<std::function<void()>> after_backward_, once_allocated_;
  std::vector<Result> results_;
  std::optional<Executor> executor_;
};

using Trials = std::vector<std::unique_ptr<Trial>>;

// What is run on each copy before it is run on the next.
enum class Turn { launch, trial };

// Copies of a trial that together overflow the cache, so that going round them finds nothing there.
Trials rotation(Device& device, const Trial::Recipe& recipe, const KernelChoices& kernels,
                Turn turn = Turn::launch);

}  // namespace dither
