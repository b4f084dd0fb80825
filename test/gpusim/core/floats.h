// The 16-bit floating-point formats. Narrowing rounds to nearest, ties to even.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace gpusim {

inline constexpr uint16_t kNarrowNan = 0x7fff;

struct Bf16 {
  static float widen(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

  static uint16_t narrow(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    return std::isnan(value) ? kNarrowNan : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};

struct F16 {
  static float widen(uint16_t bits) {
    // Multiplying corrects the exponent's bias, and normalises subnormals on the way.
    const float magnitude = std::bit_cast<float>((bits & 0x7fffU) << 13) * 0x1p112F;
    const uint32_t special = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
    return std::bit_cast<float>(std::bit_cast<uint32_t>(magnitude) | special |
                                (bits & 0x8000U) << 16);
  }

  static uint16_t narrow(float value) {
    if (std::isnan(value)) return kNarrowNan;
    const uint32_t sign = std::bit_cast<uint32_t>(value) >> 16 & 0x8000;
    const uint32_t bits = std::bit_cast<uint32_t>(value) & 0x7fffffff;
    const auto magnitude = std::bit_cast<float>(bits);
    if (magnitude >= 0x1p16F) return sign | 0x7c00;
    // Floats next to one half are spaced like f16's subnormals, so the addition does the rounding.
    if (magnitude < 0x1p-14F) return sign | (std::bit_cast<uint32_t>(magnitude + 0.5F) & 0x7ff);
    return sign | (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
  }
};

}  // namespace gpusim
