// A model, its loss and its optimizer, ready to be traced into one step. This needs no device.
#pragma once

#include "models/flow.h"
#include "tools/settings.h"

namespace dither {

class TrainingStep {
 public:
  enum Phase { kGradients, kUpdate, kPhases };

  TrainingStep(const StepSettings& settings, Backend backend, FlowProbes probes = {});

  Program trace(Index micro_batch) const { return trace(settings_.batch_size, micro_batch); }
  Index bytes_needed(Index micro_batch) const;
  Index least_micro_batch() const { return ceil_div(settings_.batch_size, Tape::kMostParts); }
  // Of the fewest equal parts of the batch that fit in `bytes`, if any do.
  std::optional<Index> fitting_micro_batch(Index bytes) const;

  Inbox inbox;
  Outbox results{2};  // the loss, and the gradient's norm
  const Dit model;
  const FlowLoss loss;
  const Optimizer optimizer;

 private:
  Program trace(Index images, Index micro_batch) const;

  StepSettings settings_;
  Backend backend_;
  FlowProbes probes_;
};

}  // namespace dither
