#include "optim/config.h"

#include <algorithm>

namespace dither {

double RateSchedule::at(Index step) const {
  const auto share = [](Index part, Index whole) {
    return part >= whole ? 1 : static_cast<double>(part) / static_cast<double>(whole);
  };
  if (step <= warmup_steps) return share(step, warmup_steps);
  if (decay == Decay::constant || decay_end == 0) return 1;
  const double done = share(step - warmup_steps, decay_end - warmup_steps);
  const double left =
      decay == Decay::linear ? 1 - done : (1 + std::cos(std::numbers::pi * done)) / 2;
  return floor + (1 - floor) * left;
}

float OptimizerConfig::rate_factor(const WeightSpec& weight) const {
  if (!by_muon(weight)) return weight.role == Role::edge ? 1 : mup_factor(weight.cols);
  const auto out = static_cast<float>(weight.rows) / static_cast<float>(matrices(weight));
  const auto in = static_cast<float>(weight.cols);
  return muon_scale == MuonScale::spectral ? std::sqrt(out / in)
                                           : 0.2F * std::sqrt(std::max(out, in));
}

// As in PyTorch: AdamW decays by its group's rate, and Muon by its rate before the scale.
double OptimizerConfig::decay_per_step(const WeightSpec& weight) const {
  return by_muon(weight) ? muon_rate_or_default() * muon_weight_decay.value_or(weight_decay)
                         : effective_rate(weight) * weight_decay;
}

}  // namespace dither
