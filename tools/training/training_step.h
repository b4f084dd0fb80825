// A model, its loss and its optimizer, ready to be traced into one step. This needs no device.
#pragma once

#include "models/flow.h"
#include "tools/settings/settings.h"

namespace dither {

class TrainingStep {
 public:
  enum Phase { kGradients, kUpdate, kPhases };

  TrainingStep(const StepSettings& settings, Backend backend, Ranks ranks = {},
               FlowProbes probes = {});

  // The choices of kernels that a step on a GPU makes, on any rank.
  static std::vector<Choice> choices(const StepSettings& settings);

  Index images() const { return loss.share().count; }  // of this rank
  Program trace(Index micro_batch) const { return trace(images(), micro_batch); }
  // That of the settings, or else all of its images.
  Index micro_batch_as_given() const;
  Index bytes_needed(Index micro_batch) const;
  Index least_micro_batch() const {
    return std::max<Index>(ceil_div(images(), Tape::kMostParts), 1);
  }
  // Of the fewest equal parts of its images that fit in `bytes`, if any do.
  std::optional<Index> fitting_micro_batch(Index bytes) const;

  Inbox inbox;
  const Dit model;
  const FlowLoss loss;
  const Optimizer optimizer;
  // The loss, the square of the gradient's norm, and those of the updates if they are measured.
  Outbox results;
  KernelChoices kernels;

 private:
  Program trace(Index images, Index micro_batch) const;

  StepSettings settings_;
  Backend backend_;
  FlowProbes probes_;
  Tensor own_results_;  // which stay zeros on a rank that has nothing to add
};

}  // namespace dither
