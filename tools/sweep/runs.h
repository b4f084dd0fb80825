// The runs of a sweep: their flags and their folders.
#pragma once

#include "tools/cluster/job.h"
#include "tools/runs/run_folder.h"
#include "tools/runs/run_settings.h"
#include "tools/sweep/grid.h"

namespace dither {

// All that a sweep can hand to `train`.
struct TrainSettings {
  RunSettings run;
  JobSettings job;

  Flags flags() { return run.flags() + job.flags(); }
};

struct SweepRun {
  Index index;
  RunFolder folder;
  FlagValues flags;  // those that were chosen; paths are absolute
  TrainSettings settings;

  std::string name() const { return folder.root().filename(); }
  // What `train` has printed.
  fs::path output() const { return folder.root() / "train.log"; }
  bool wants_fid() const { return flags.contains("inception"); }
  Index gpus() const { return std::max<Index>(settings.job.gpus, 1); }
};

// `overrides` win over the points' flags. Points that then mean the same are one run. Throws an
// Error that names the run if its flags are wrong, or if its folder holds another experiment.
std::vector<SweepRun> plan_runs(const std::vector<GridPoint>& points, const FlagValues& overrides,
                                const fs::path& out);

}  // namespace dither
