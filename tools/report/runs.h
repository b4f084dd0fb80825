// The runs that a report is about. It only reads their folders, so they may still be training.
#pragma once

#include "tools/cli/flags.h"
#include "tools/report/log.h"

namespace dither::report {

struct Run : Log {
  fs::path folder;
  FlagValues flags;    // spelt out
  std::string device;  // as its newest checkpoint has it, if it has one
  fs::path samples;    // the newest grid, if any

  bool finished() const { return !diverged && last_step >= std::stoll(flags.at("steps")); }
};

// Each path is a run folder, or has some inside it. A run that is named twice counts once.
std::vector<Run> read_runs(const std::vector<std::string>& paths);

}  // namespace dither::report
