// The least time that work can take: its products at the card's best rate, or its bytes at the
// card's bandwidth, whichever is longer.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "engine/program.h"

namespace dither {

struct Roofline {
  double tflops;     // a second, on 16-bit operands summed in fp32; on the CPU, in fp32
  double gigabytes;  // a second, read and written together

  double product_ms(double flops) const { return flops / tflops / 1e9; }
  double traffic_ms(Index bytes) const { return static_cast<double>(bytes) / gigabytes / 1e6; }
  double floor_ms(const Launch& launch) const {
    return std::max(product_ms(launch.flops), traffic_ms(launch.bytes()));
  }
};

// As NVIDIA's data sheets have it, without sparsity.
struct Card {
  const char* name;
  const char* device_name;
  Roofline nominal;
  Index mebibytes;
  bool hopper = false;

  // An estimate of what a Trainer finds on the idle card.
  Index room() const;
};

std::span<const Card> cards();
std::optional<Card> card_of(const std::string& device_name);

}  // namespace dither
