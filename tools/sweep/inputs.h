#pragma once

#include "tools/sweep/runs.h"

namespace dither {

// Opens the data of the runs that are left to train, so that a mistake shows before the first of
// them and not days later, and so that they do not all pack it at once.
void check_inputs(const std::vector<SweepRun>& runs);

}  // namespace dither
