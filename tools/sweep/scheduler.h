// Hands a sweep's runs to the GPUs at hand, or to the CPU.
#pragma once

#include "tools/sweep/outcome.h"

namespace dither {

struct Machine {
  std::vector<std::string> gpus;  // without any, the CPU trains
  Index jobs;                     // the most runs at once
};

// `jobs` may be 0, for as many as there are GPUs, or one on the CPU. Throws an Error if a run needs
// more than there is.
Machine machine_for(const std::vector<SweepRun>& runs, Index jobs);

// Returns when each run has ended, or has saved after a stop signal, which must be caught.
std::vector<Outcome> train_all(const std::vector<SweepRun>& runs, const Machine& machine);

}  // namespace dither
