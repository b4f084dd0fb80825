#pragma once

#include "tools/evaluation/samples.h"

namespace dither {

// Writes a grid if `out` ends in .png, ADM's file if it ends in .npz, and otherwise a folder of
// PNGs. The ranks share the work, and it throws as deal_out does.
void write_samples(const Inference& inference, const SamplerSettings& settings,
                   const SampleSet& set, const fs::path& out);

}  // namespace dither
