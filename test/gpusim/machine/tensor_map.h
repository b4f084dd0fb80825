// What the encoder puts in a CUtensorMap, and the swizzle that TMA and wgmma share.
#pragma once

#include <array>
#include <cstdint>

namespace gpusim {

struct TensorMap {
  static constexpr uint32_t kSignature = 0x70616d74;
  static constexpr uint32_t kAlignment = 64;
  static constexpr int kMaxRank = 5;

  uint64_t base;
  uint64_t unused;  // CUTLASS clears a bit here, as it would in the driver's layout
  uint32_t signature;
  uint8_t rank;
  uint8_t element_bytes;
  uint8_t swizzle_bytes;
  std::array<uint16_t, kMaxRank> box;
  std::array<uint64_t, kMaxRank> sizes;
  std::array<uint64_t, kMaxRank> strides;  // in bytes
};

// A swizzle moves chunks of this size. As a swizzle's width, it means none.
inline constexpr uint32_t kChunkBytes = 16;

// It acts on a whole shared-memory address, not on an offset within a tile.
uint64_t swizzle(uint64_t address, uint32_t width);

}  // namespace gpusim
