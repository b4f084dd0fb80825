// What the encoder puts in a CUtensorMap.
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

}  // namespace gpusim
