// PTX gives nearly every value a register of its own. Sharing slots among those that are never live
// together keeps a block's registers in the host's cache, and leaves little to poison per block.
#pragma once

#include <vector>

#include "test/gpusim/machine/program.h"

namespace gpusim {

struct VirtualRegister {
  enum Kind {
    kDeclared,
    kTemporary,  // lives within one statement
    kConstant,
  };
  Width width;
  Kind kind = kDeclared;
  uint64_t value = 0;
};

// Lays out the register file, and rewrites the program's operands as offsets into it.
void allocate_registers(Program& program, const std::vector<VirtualRegister>& registers);

}  // namespace gpusim
