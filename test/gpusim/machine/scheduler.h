// Decides what runs when: blocks over host threads, warps within a block, lanes within a warp.
#pragma once

#include "test/gpusim/machine/state.h"

namespace gpusim {

void run_grid(const Launch& launch);

}  // namespace gpusim
