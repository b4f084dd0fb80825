// The rules for a wgmma's registers: a wgmma.fence lies between any other use and the wgmma, and
// nothing touches them from then until the wait.
//
// nvcc surrounds inline assembly with moves that ptxas removes. So a move is no use of a register:
// it passes the source's state on.
#pragma once

#include "test/gpusim/decode/registers.h"

namespace gpusim {

// Puts the checks in front of each instruction that they concern, before registers are allocated.
void watch_wgmma_registers(Program& program, const std::vector<VirtualRegister>& registers);

}  // namespace gpusim
