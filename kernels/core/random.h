// Counter-based randomness: a draw is a pure function of where it is used, so it is the same on
// every device and for every way of splitting a batch, and has no state to save.
#pragma once

#include <span>

#include "kernels/core/portable.h"

namespace dither {

enum class Purpose : std::uint32_t {
  weights,
  order,
  flip,
  time,
  noise,
  sample,
  substitute,
  benchmark
};

struct Words {
  std::uint32_t a, b, c, d;
};

// Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011).
DITHER_PORTABLE Words philox(Words x, std::uint64_t key) {
  auto low = static_cast<std::uint32_t>(key);
  auto high = static_cast<std::uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t p = std::uint64_t{0xD2511F53} * x.a;
    const std::uint64_t q = std::uint64_t{0xCD9E8D57} * x.c;
    x = {static_cast<std::uint32_t>(q >> 32) ^ x.b ^ low, static_cast<std::uint32_t>(q),
         static_cast<std::uint32_t>(p >> 32) ^ x.d ^ high, static_cast<std::uint32_t>(p)};
    low += 0x9E3779B9;
    high += 0xBB67AE85;
  }
  return x;
}

// In (0, 1), never at either end.
DITHER_PORTABLE float to_uniform(std::uint32_t word) {
  return (static_cast<float>(static_cast<std::int32_t>(word >> 9)) + 0.5F) * 0x1p-23F;
}

// One sequence of random numbers.
struct Random {
  std::uint64_t seed = 0;
  Purpose purpose = Purpose::weights;
  Index step = 0;
  Index item = 0;  // an image's place in the global batch, or a weight's number

  DITHER_PORTABLE Words words(std::uint32_t index) const {
    return philox({index, static_cast<std::uint32_t>(item), static_cast<std::uint32_t>(step),
                   static_cast<std::uint32_t>(purpose)},
                  seed);
  }

  // Numbers 4·index to 4·index + 3 of the sequence, from N(0, 1) by Box and Muller.
  DITHER_PORTABLE void four_normals(std::uint32_t index, float* out) const {
    const Words bits = words(index);
    const float first = sqrtf(-2 * logf(to_uniform(bits.a)));
    const float second = sqrtf(-2 * logf(to_uniform(bits.c)));
    out[0] = first * cos_turns(to_uniform(bits.b));
    out[1] = first * sin_turns(to_uniform(bits.b));
    out[2] = second * cos_turns(to_uniform(bits.d));
    out[3] = second * sin_turns(to_uniform(bits.d));
  }

  // The start of the sequence, on the host.
  void fill_normal(std::span<float> values, float deviation = 1) const;
};

}  // namespace dither
