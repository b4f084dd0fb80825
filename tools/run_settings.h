// The settings of a training run: what its config.json holds.
#pragma once

#include "data/source.h"
#include "tools/settings.h"

namespace dither {

// A checkpoint is saved at each multiple of this, and kept for good.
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
  Index sample_steps = kDefaultSampleSteps;

  Flags flags();

  static bool is_milestone(Index step) { return step % kMilestone == 0; }
  bool checkpoint_due(Index step) const {
    return step == steps || step % checkpoint_every == 0 || is_milestone(step);
  }
};

// The `wanted` settings, for a run that goes on from `source` and had the `stored` ones. Says what
// changes, and refuses what cannot.
RunSettings continued(const FlagValues& stored, const FlagValues& wanted, const fs::path& source);

}  // namespace dither
