// Has a job's variants tried in child processes, so that none can harm this one.
#pragma once

#include <chrono>

#include "tools/tuning/job.h"

namespace dither {

struct TrialOutcome {
  Verdicts verdicts;
  std::string obstacle;  // why the trials ended early, if they did; no variant is to blame for it
};

// `limit` is for each variant.
TrialOutcome try_in_children(const TuningJob& job, std::chrono::seconds limit);

}  // namespace dither
