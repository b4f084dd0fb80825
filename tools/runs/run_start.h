// Where a run starts, and with which settings.
#pragma once

#include "tools/runs/checkpoint.h"
#include "tools/runs/run_folder.h"
#include "tools/runs/run_settings.h"

namespace dither {

struct RunStart {
  RunSettings settings;
  TrainingPosition position;
  // At most one of these two, and verified.
  std::optional<SafetensorsFile> checkpoint, initial_weights;
  bool branches = false;          // the checkpoint is another run's
  bool classes_may_grow = false;  // no flag or checkpoint has settled their number
};

// The folder's own checkpoints come first, so that the same command goes on rather than back; then
// `branch_from`, and then --init. Either path may be empty. Says which settings change, and refuses
// those that cannot.
RunStart find_start(const RunFolder& folder, const fs::path& branch_from, FlagValues given);

}  // namespace dither
