#pragma once

#include "tools/figures.h"
#include "tools/measure/roofline.h"
#include "tools/settings.h"

namespace dither {

// Two tables: each rank's work, memory and traffic; and how a step might scale over some networks.
Figures plan_ranks(const StepSettings& settings, int gpus, const Roofline& card);

}  // namespace dither
