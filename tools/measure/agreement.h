#pragma once

#include "tools/figures.h"
#include "tools/measure/cases.h"

namespace dither {

// Runs a case on both devices. The row tells of the result that is nearest to its limit, or
// furthest past it, and its verdict is "ok" or "WRONG".
Figures agreement(Device& gpu, Device& cpu, const Case& one);

}  // namespace dither
