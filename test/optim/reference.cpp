#include "test/optim/reference.h"

#include <numeric>

#include "engine/launches.h"

namespace dither::test {
namespace {

// For Muon the second weight makes a second group, and so offers the variant that joins groups.
std::vector<Weight> add_weights(Parameters& parameters, const WeightSpec& spec) {
  std::vector<Weight> weights;
  parameters.add_layers(3, [&](Index layer) {
    weights.push_back(parameters.add(std::to_string(layer), spec));
    parameters.add("between" + std::to_string(layer), {16, 16, Role::core});
  });
  return weights;
}

}  // namespace

Array transposed(const Array& x) {
  return tabulate({1, x.cols, x.rows}, [&](Index, Index r, Index c) { return x(0, c, r); });
}

Array times(const Array& a, const Array& b) {
  Array result({1, a.rows, b.cols});
  each_place({a.rows, a.cols, b.cols},
             [&](Index i, Index k, Index j) { result(0, i, j) += a(0, i, k) * b(0, k, j); });
  return result;
}

Array mix(double alpha, const Array& a, double beta, const Array& b) {
  return tabulate(a, [&](auto... at) { return alpha * a(at...) + beta * b(at...); });
}

double frobenius(const Array& x) {
  return std::sqrt(std::inner_product(x.values.begin(), x.values.end(), x.values.begin(), 0.0));
}

Array rounded(Array x, DType dtype) {
  const int least_exponent = dtype == DType::f16 ? -14 : -126;
  for (double& value : x.values) {
    const double step =
        std::ldexp(2 * unit_roundoff(dtype), std::max(std::ilogb(value), least_exponent));
    value = std::nearbyint(value / step) * step;
  }
  return x;
}

Coefficients polar_express_steps(std::size_t count) {
  Coefficients steps{{8.28721201814563, -23.595886519098837, 17.300387312530933},
                     {4.107059111542203, -2.9478499167379106, 0.5448431082926601},
                     {3.9486908534822946, -2.908902115962949, 0.5518191394370137},
                     {3.3184196573706015, -2.488488024314874, 0.51004894012372},
                     {2.300652019954817, -1.6689039845747493, 0.4188073119525673},
                     {1.891301407787398, -1.2679958271945868, 0.37680408948524835},
                     {1.8750014808534479, -1.2500016453999487, 0.3750001645474248}};
  for (std::array<double, 3>& step : steps) {
    for (int i = 0; i < 3; ++i) step[i] /= std::pow(1.05, 2 * i + 1);
  }
  steps.resize(count, {15.0 / 8, -10.0 / 8, 3.0 / 8});
  return steps;
}

Array reference_newton_schulz(const Array& x, const Coefficients& steps) {
  if (x.rows > x.cols) return transposed(reference_newton_schulz(transposed(x), steps));
  Array y = mix(1 / (frobenius(x) + 1e-7), x, 0, x);
  for (const auto& [a, b, c] : steps) {
    const Array r = times(y, transposed(y));
    y = mix(a, y, 1, times(mix(b, r, c, times(r, r)), y));
  }
  return y;
}

Bench::Bench(const WeightSpec& spec, const OptimizerConfig& config, const KernelChoices& kernels)
    : parameters(device().backend()),
      weights(add_weights(parameters, spec)),
      squared_norm(Tensor::persistent(DType::f32, {})),
      squared_updates(config.measure_updates ? Tensor::persistent(DType::f32, {1, 1, 2})
                                             : Tensor{}) {
  optimizer.emplace(parameters, config, inbox);
  Program program(device().backend(), "update", kernels);
  if (config.clip_norm) sum_squares(program, parameters.gradients(), squared_norm);
  optimizer->trace(program,
                   {squared_norm, config.clip_norm ? Tensor{} : squared_norm, squared_updates});
  executor.emplace(device(), std::move(program), ExecutorOptions{.reuse_memory = false});
}

std::vector<Variation> Bench::variations(const WeightSpec& spec, const OptimizerConfig& config) {
  return variations_of([&](Trial& trial) {
    auto& owned = trial.own<Parameters>(trial.backend());
    add_weights(owned, spec);
    OptimizerConfig unclipped = config;
    unclipped.clip_norm.reset();
    trial.update(owned, unclipped);
  });
}

void Bench::step(Index number, const std::function<Array(int)>& gradient_of_layer) {
  for (int layer = 0; layer < 3; ++layer)
    put_into(weights[layer].gradient, gradient_of_layer(layer));
  optimizer->stage(device(), number);
  inbox.send(device());
  executor->run();
}

}  // namespace dither::test
