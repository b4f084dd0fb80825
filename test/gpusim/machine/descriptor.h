// A wgmma's operand in shared memory.
#pragma once

#include "test/gpusim/machine/state.h"

namespace gpusim {

inline constexpr uint32_t kWgmmaDepth = 16;

struct MatrixOperand {
  uint64_t descriptor;
  bool mn_major;
  uint32_t first_row;  // along M or N
  uint32_t rows;
};

// Checks and records the reads, and gives the 16-bit elements as [k][row].
void read_matrix(const Actor& actor, const MatrixOperand& operand, const Use& read,
                 uint16_t* elements);

}  // namespace gpusim
