// How far a sweep's run has come.
#pragma once

#include "tools/sweep/runs.h"

namespace dither {

enum class Outcome { waiting, finished, diverged, failed, stopped, elsewhere };

const char* word_for(Outcome outcome);

// Whether nothing is left to do.
inline bool is_final(Outcome outcome) {
  return outcome == Outcome::finished || outcome == Outcome::diverged;
}

// Only `train`'s exit status tells that all is written, so the sweep notes it in the folder.
void record(const SweepRun& run, Outcome outcome);
// A final outcome that holds for the run's --steps and --inception, or else `waiting`.
Outcome recorded_outcome(const SweepRun& run);

// 0 before the first.
Index last_logged_step(const SweepRun& run);
// The last line that `train` printed.
std::string last_words(const SweepRun& run);

}  // namespace dither
