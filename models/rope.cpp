#include "models/rope.h"

#include <algorithm>

namespace dither {

std::vector<float> rope_frequencies(Index heads, Index head_dim) {
  const double spacing = std::numbers::pi * (std::sqrt(5.0) - 1);
  const Index pairs = head_dim / 2;
  const auto ratio = [](Index a, Index b) {
    return static_cast<double>(a) / static_cast<double>(b);
  };
  std::vector<float> frequencies;
  for (Index head = 0; head < heads; ++head) {
    for (Index pair = 0; pair < pairs; ++pair) {
      const double frequency = 0.1 * std::pow(160.0, ratio(pair, pairs - 1));
      const double direction = spacing * ratio(pair * heads + head, heads);
      frequencies.push_back(static_cast<float>(frequency * std::cos(direction)));
      frequencies.push_back(static_cast<float>(frequency * std::sin(direction)));
    }
  }
  return frequencies;
}

static std::vector<float> rope_rotations(Index heads, Index head_dim, Index side) {
  const std::vector<float> frequencies = rope_frequencies(heads, head_dim);
  const auto position = [side](Index i) {
    return -1 + 2 * static_cast<double>(i) / static_cast<double>(std::max<Index>(side - 1, 1));
  };
  std::vector<float> rotations;
  for (Index token = 0; token < side * side; ++token) {
    for (std::size_t i = 0; i < frequencies.size(); i += 2) {
      const double angle =
          position(token / side) * frequencies[i] + position(token % side) * frequencies[i + 1];
      rotations.push_back(static_cast<float>(std::cos(angle)));
      rotations.push_back(static_cast<float>(std::sin(angle)));
    }
  }
  return rotations;
}

Rope golden_gate_rope(Index heads, Index head_dim, Index side) {
  const auto rotations = [=] { return rope_rotations(heads, head_dim, side); };
  return {head_dim, Tensor::constant({1, side * side, heads * head_dim}, rotations)};
}

}  // namespace dither
