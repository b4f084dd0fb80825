// The settings of a training run: what its config.json holds.
#pragma once

#include "tools/run_folder.h"

namespace dither {

struct RunSettings : StepSettings {
  RunSettings() { model.classes = 0; }  // until the data has been counted

  std::string data;
  Index steps = 200'000;
  Index checkpoint_every = RunWriter::kMilestone;
  Index sample_steps = kDefaultSampleSteps;

  Flags flags();
};

// For a run that goes on from `source`: the stored settings, but for those that are
// given anew. Says what changes, and refuses what cannot.
RunSettings continued(const FlagValues& stored, const FlagValues& given, const fs::path& source);

}  // namespace dither
