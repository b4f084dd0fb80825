// What one instruction of a warp costs the memory system.
#pragma once

#include "test/gpusim/core/stats.h"
#include "test/gpusim/machine/program.h"

namespace gpusim {

inline constexpr uint64_t kSectorBytes = 32;

// Idle lanes must repeat the address of an active one.
void count_sectors(Counts& counts, Lanes<uint64_t> addresses, uint32_t bytes);

// For a contiguous range of global memory.
void count_sectors(Counts& counts, uint64_t address, uint32_t bytes);

// Shared memory serves a warp in passes of 128 bytes: all lanes at once for words, halves for 8
// bytes, and quarters for 16. Each further word that a pass needs from its busiest bank is a
// conflict.
void count_bank_conflicts(Counts& counts, const Instruction& instruction,
                          const Lanes<uint64_t>& addresses, Mask lanes, uint32_t bytes);

}  // namespace gpusim
