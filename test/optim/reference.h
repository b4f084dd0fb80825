// What the optimizers' tests share: matrices in double, and an optimizer to feed gradients to.
#pragma once

#include <array>

#include "engine/executor.h"
#include "optim/optimizer.h"
#include "test/support/variants.h"

namespace dither::test {

Array transposed(const Array& x);
Array times(const Array& a, const Array& b);
Array mix(double alpha, const Array& a, double beta, const Array& b);
double frobenius(const Array& x);
// To the nearest value that a 16-bit type has.
Array rounded(Array x, DType dtype);

using Coefficients = std::vector<std::array<double, 3>>;
// From the paper, with the recipe's margin.
Coefficients polar_express_steps(std::size_t count = 5);
// The plain form.
Array reference_newton_schulz(const Array& x, const Coefficients& steps = polar_express_steps());

// Three layers of one weight, with another between them, so that the stack has gaps.
struct Bench {
  Bench(const WeightSpec& spec, const OptimizerConfig& config, const KernelChoices& kernels = {});

  // Those that Muon has for this weight on the device under test.
  static std::vector<Variation> variations(const WeightSpec& spec, const OptimizerConfig& config);
  // The norm for clipping is that of all three.
  void step(Index number, const std::function<Array(int)>& gradient_of_layer);

  Parameters parameters;
  std::vector<Weight> weights;
  Inbox inbox;
  Tensor squared_norm, squared_updates;
  std::optional<Optimizer> optimizer;
  std::optional<Executor> executor;
};

}  // namespace dither::test
