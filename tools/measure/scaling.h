#pragma once

#include "tools/measure/roofline.h"
#include "tools/output/figures.h"
#include "tools/settings/settings.h"

namespace dither {

// Two tables: each rank's work, memory and traffic; and how a step might scale over some networks.
Figures plan_ranks(const StepSettings& settings, int gpus, const Roofline& card);

}  // namespace dither
