// Decides what runs when: clusters over host threads, warps within a cluster, lanes within a warp.
#pragma once

#include "test/gpusim/machine/state.h"

namespace gpusim {

void run_grid(const Launch& launch);

}  // namespace gpusim
