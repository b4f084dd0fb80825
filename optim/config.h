// Everything that can be chosen about the optimizers. The defaults are the recipe's.
#pragma once

#include <optional>

#include "engine/parameters.h"
#include "optim/newton_schulz.h"

namespace dither {

enum class MuonScale {
  spectral,  // √(out/in)
  rms,       // 0.2 √max(out, in), which matches the size of Adam's updates
};

// What multiplies all rates.
struct RateSchedule {
  enum class Decay { constant, cosine, linear };

  Index warmup_steps = 0;
  Decay decay = Decay::constant;
  Index decay_end = 0;  // the step that reaches the floor; 0 leaves it to the length of the run
  double floor = 0;

  void end_by_default_at(Index last_step) { decay_end = decay_end > 0 ? decay_end : last_step; }
  // For update number `step`, which counts from 1.
  double at(Index step) const;
};

struct OptimizerConfig {
  double adam_rate = 4e-4;
  double beta1 = 0.9;
  double beta2 = 0.95;
  double epsilon = 1e-10;

  bool muon = false;
  std::optional<double> muon_rate;
  MuonScale muon_scale = MuonScale::spectral;
  double momentum = 0.95;
  bool nesterov = true;
  NewtonSchulzConfig newton_schulz;
  bool split_core = false;      // Muon takes the chunks of core weights apart: value and gate
  bool chunked_hidden = false;  // and it also gets the hidden weights that have chunks: adaLN

  double weight_decay = 0;
  std::optional<double> muon_weight_decay;
  std::optional<double> clip_norm;
  RateSchedule schedule;

  std::vector<double> ema_decays{0.9999};
  Index ema_start = 20'001;  // up to this update, the averages are copies of the weights
  bool measure_updates = false;

  double muon_rate_or_default() const {
    return muon_rate.value_or(muon_scale == MuonScale::spectral ? 4e-3 : adam_rate);
  }
  bool by_muon(const WeightSpec& weight) const {
    return muon && (weight.role == Role::core || (chunked_hidden && weight.chunks > 1));
  }
  // How many matrices Muon sees in a weight.
  Index matrices(const WeightSpec& weight) const {
    return weight.matrices * (split_core || weight.role != Role::core ? weight.chunks : 1);
  }
  // muP's factor, or Muon's scale.
  float rate_factor(const WeightSpec& weight) const;
  double effective_rate(const WeightSpec& weight) const {
    return (by_muon(weight) ? muon_rate_or_default() : adam_rate) * rate_factor(weight);
  }
  // The share of the weight that a step at the peak rate takes off.
  double decay_per_step(const WeightSpec& weight) const;
};

}  // namespace dither
