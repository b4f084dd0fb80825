// Adam with muP, or Muon for the core weights and Adam for the rest; and the weights' moving
// averages. A rank updates, and keeps state for, only the weights that it owns.
#pragma once

#include <array>

#include "engine/mailbox.h"
#include "optim/update.h"

namespace dither {

class Optimizer {
 public:
  static constexpr std::array kSections{kAdamSection, kMomentumSection, kNewtonSchulzSection,
                                        kApplySection};

  // Declares the scalars of a step in `inbox`.
  Optimizer(const Parameters& parameters, const OptimizerConfig& config, Inbox& inbox);

  // Squares of norms, all optional.
  struct Norms {
    Tensor to_clip_by;  // read: of the gradients on all ranks
    Tensor gradients;   // written: of those that this rank owns, which it reads anyway
    Tensor updates;     // written: of the change to this rank's part of each stack of weights
  };
  // Appends the launches that update every weight from its gradient.
  void trace(Program& program, const Norms& squared = {}) const;
  // Sets the scalars for update number `step`, which counts from 1.
  void stage(Device& device, Index step) const;

  const OptimizerConfig& config() const { return config_; }
  // For one of the config's decays. Laid out like the parameters' masters.
  const Tensor& averages(std::size_t number = 0) const { return averages_.at(number); }
  // All of its state, in dense tensors.
  std::vector<Tensor> moments() const;
  // For a checkpoint: each weight's moments, and its averages after the first.
  std::vector<StoredTensor> state() const;

 private:
  struct Group {
    WeightStack stack;
    Tensor master;  // of the layers that this rank owns, if any
    bool by_muon;
    Tensor first, second;  // Muon has only the first: its momentum
  };
  GroupUpdate update_of(const Group& group, const Tensor& squared_norm) const;
  Index slices_per_layer(const Group& group) const;
  void measure_updates(Program& program, const Tensor& before, const Tensor& squares) const;

  const Parameters& parameters_;
  OptimizerConfig config_;
  Inbox& inbox_;
  Tensor scalars_, further_ema_rates_;
  std::vector<Tensor> averages_;
  std::vector<Group> groups_;
};

}  // namespace dither
