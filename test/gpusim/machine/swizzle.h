// The permutation of shared memory that TMA and wgmma share.
#pragma once

#include <cstdint>

namespace gpusim {

// A swizzle moves chunks of this size. As a swizzle's width, it means none.
inline constexpr uint32_t kChunkBytes = 16;

// It acts on a whole shared-memory address, not on an offset within a tile.
uint64_t swizzle(uint64_t address, uint32_t width);

}  // namespace gpusim
