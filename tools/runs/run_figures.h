// What `inspect` tells of runs and of the files that they store.
#pragma once

#include "tools/output/figures.h"
#include "tools/runs/run_folder.h"

namespace dither {

// Reads all of it, and throws if it is damaged.
Figures describe_weights(const SafetensorsFile& file);

// It may be in training. Of its checkpoints, only the headers are read.
Figures describe_run(const RunFolder& folder);

}  // namespace dither
