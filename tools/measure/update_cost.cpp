#include "tools/measure/update_cost.h"

#include <algorithm>

#include "kernels/core/random.h"
#include "tools/measure/bench.h"
#include "tools/measure/polar.h"

namespace dither {
namespace {

std::string_view section_of(const Launch& launch) { return launch.section; }

void note_sizes(UpdateCost& cost, const Parameters& parameters, const Optimizer& optimizer,
                const OptimizerConfig& config) {
  cost.state_bytes = 0;
  for (const Tensor& moment : optimizer.moments()) cost.state_bytes += moment.bytes();
  for (const Weight& weight : parameters.weights()) {
    if (config.by_muon(weight))
      cost.muon_matrices.emplace(weight.rows / config.matrices(weight), weight.cols);
  }
}

}  // namespace

UpdateCost measure_update(Device& device, const WeightMaker& weights, const OptimizerConfig& config,
                          const KernelChoices& kernels, Index repeats) {
  UpdateCost cost{.kernels = kernels};
  const auto trials = rotation(
      device,
      [&](Trial& trial) {
        const Parameters& parameters = weights(trial);
        note_sizes(cost, parameters, trial.update(parameters, config), config);
      },
      kernels, Turn::trial);
  for (const Launch& launch : trials[0]->launches()) cost.total.add(launch);
  warn_if_slow(device, trials[0]->executor().program(),
               2 * (kWarmUps + repeats) * std::ssize(trials));
  const auto copies = static_cast<double>(trials.size());

  // Events cost time too, so the whole is timed with none inside it.
  const auto all = [&] {
    for (const auto& trial : trials) trial->executor().run();
  };
  for (const std::vector<double>& repeat : time_repeats(device, {all}, repeats))
    cost.whole.add(repeat[0] / copies);

  std::vector<Device::Work> parts;
  std::vector<std::string> sections;
  for (const auto& trial : trials) {
    for (const std::span<const Launch> run : runs_of(trial->launches(), section_of)) {
      parts.push_back(work_of(device, run));
      sections.emplace_back(run.front().section);
    }
  }
  for (const std::vector<double>& repeat : time_repeats(device, parts, repeats)) {
    std::map<std::string, double> sums;
    for (std::size_t i = 0; i < parts.size(); ++i) sums[sections[i]] += repeat[i] / copies;
    for (const auto& [section, sum] : sums) cost.sections[section].add(sum);
  }
  return cost;
}

std::optional<double> PolarDistance::worst(Device& device, const UpdateCost& cost,
                                           const OptimizerConfig& config) {
  std::optional<double> worst;
  for (const auto& [rows, cols] : cost.muon_matrices) {
    if (rows * cols <= 1 << 25)
      worst = std::max(of(device, rows, cols, config, cost.kernels), worst.value_or(0));
  }
  return worst;
}

double PolarDistance::of(Device& device, Index rows, Index cols, const OptimizerConfig& config,
                         const KernelChoices& kernels) {
  Weight weight;
  const Trial trial(
      device,
      [&](Trial& t) {
        auto& parameters = t.own<Parameters>(t.backend());
        weight = parameters.add("weight", {rows, cols, Role::core});
        t.update(parameters, config);
      },
      kernels);
  std::vector<float> gradient(rows * cols);
  Random{0, Purpose::benchmark}.fill_normal(gradient);
  weight.stored("", weight.gradient).upload(device, gradient);
  trial.executor().run();

  std::vector<double>& exact = exact_[{rows, cols}];
  if (exact.empty()) exact = polar_factor({gradient.begin(), gradient.end()}, rows, cols);
  // The weight was zero, so it is now the step.
  const std::vector<float> step = weight.stored("", weight.master).download(device);
  const double rate = config.effective_rate(weight);
  double squares = 0;
  for (std::size_t i = 0; i < step.size(); ++i) squares += std::pow(-step[i] / rate - exact[i], 2);
  return std::sqrt(squares / static_cast<double>(std::min(rows, cols)));
}

}  // namespace dither
