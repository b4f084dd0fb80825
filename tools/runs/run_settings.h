// The settings of a training run: what its config.json holds.
#pragma once

#include "data/source.h"
#include "tools/evaluation/samples.h"

namespace dither {

// A checkpoint is saved at each multiple of this, and kept for good. So is one with FID in the log.
constexpr Index kMilestone = 50'000;
// Of the others, so many of the newest are kept.
constexpr Index kRecentCheckpoints = 2;

struct RunSettings : StepSettings {
  RunSettings() { model.classes = 0; }  // until the data has been counted

  DataSettings data;
  std::string init;
  Index steps = 200'000;
  Index checkpoint_every = kMilestone;
  double checkpoint_minutes = 25;  // with the time to write one, a crash costs under 30
  Index eval_every = 5000;
  Index fid_every = kMilestone;
  EvaluationSettings evaluation;

  Flags flags();

  static bool is_milestone(Index step) { return step % kMilestone == 0; }
  bool checkpoint_due(Index step) const {
    return step == steps || step % checkpoint_every == 0 || is_milestone(step) || fid_due(step);
  }
  bool fid_due(Index step) const {
    return evaluation.wants_fid() && (step == steps || step % fid_every == 0);
  }
  bool evaluation_due(Index step) const {
    return step == steps || step % eval_every == 0 || fid_due(step);
  }
  // No more samples than a batch has images, so they cost what a few steps do.
  SampleSet preview() const;
};

// The `wanted` settings, for a run that goes on from `source` and had the `stored` ones. Says what
// changes, and refuses what cannot.
RunSettings continued(const FlagValues& stored, const FlagValues& wanted, const fs::path& source);

}  // namespace dither
