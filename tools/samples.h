// From a model to picture files.
#pragma once

#include "tools/settings.h"

namespace dither {

struct SampleSettings {
  Index count = 0;  // 0 for default_sample_count
  Index batch_size = 64;
  Index steps = kDefaultSampleSteps;
  Index seed = 0;
};

// At most `most`, and whole rows if the grid has a column for each class.
Index default_sample_count(const DitConfig& model, Index most = 64);

// Writes a grid if `out` ends in .png, and otherwise a folder of PNGs. Labels cycle through the
// classes, or are spread evenly over them if there are more classes than samples. The ranks share
// the work.
void write_samples(Device& device, const Dit& model, const SampleSettings& settings,
                   ExecutorOptions options, const fs::path& out);

}  // namespace dither
