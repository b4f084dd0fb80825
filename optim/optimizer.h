// Adam with muP, or Muon for the core weights and Adam for the rest; and the weights' moving
// average. A rank updates, and keeps state for, only the weights that it owns.
#pragma once

#include <array>
#include <optional>

#include "engine/mailbox.h"
#include "engine/parameters.h"
#include "engine/program.h"
#include "optim/newton_schulz.h"

namespace dither {

enum class MuonScale {
  spectral,  // √(out/in)
  rms,       // 0.2 √max(out, in), which matches the size of Adam's updates
};

struct OptimizerConfig {
  double adam_rate = 4e-4;
  bool muon = false;
  std::optional<double> muon_rate;
  MuonScale muon_scale = MuonScale::spectral;
  NewtonSchulzForm newton_schulz = NewtonSchulzForm::gram;
  double ema_decay = 0.9999;
  Index ema_start = 20'001;  // up to this update, the average is a copy of the weights

  double muon_rate_or_default() const {
    return muon_rate.value_or(muon_scale == MuonScale::spectral ? 4e-3 : adam_rate);
  }
  bool by_muon(const WeightSpec& weight) const { return muon && weight.role == Role::core; }
  // With muP's factor, or with Muon's scale.
  double effective_rate(const WeightSpec& weight) const;
};

class Optimizer {
 public:
  // The sections of its launches. Muon has the last three.
  static constexpr std::array kSections{"adam", "momentum", "newton_schulz", "apply"};

  // Declares the scalars of a step in `inbox`.
  Optimizer(const Parameters& parameters, const OptimizerConfig& config, Inbox& inbox);

  // Appends the launches that update every weight from its gradient.
  void trace(Program& program) const;
  // Sets the scalars for update number `step`, which counts from 1.
  void stage(Device& device, Index step) const;

  // Laid out like the parameters' masters.
  const Tensor& averages() const { return averages_; }
  // All of its state, in dense tensors.
  std::vector<Tensor> moments() const;
  // Each weight's moments, for a checkpoint.
  std::vector<StoredTensor> state() const;

 private:
  struct Group {
    WeightStack stack;
    Tensor master;  // of the layers that this rank owns, if any
    bool by_muon;
    Tensor first, second;  // Muon has only the first: its momentum
  };
  void trace_adam(Program& program, const Group& group) const;
  void trace_muon(Program& program, const Group& group) const;
  auto bind_weights(const Tensor& master) const;

  const Parameters& parameters_;
  OptimizerConfig config_;
  Inbox& inbox_;
  Tensor scalars_, averages_;
  std::vector<Group> groups_;
};

}  // namespace dither
