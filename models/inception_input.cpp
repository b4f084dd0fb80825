#include "models/inception_input.h"

#include <algorithm>

#include "models/inception.h"

namespace dither {
namespace {

constexpr Index kSide = Inception::kSide;

// What one output takes from a line of pixels.
using Taps = std::vector<std::pair<Index, float>>;

Taps centred_taps(Index size, Index output) {
  const double scale = static_cast<double>(size) / kSide;
  const double reach = std::max(scale, 1.0);
  const double centre = scale * (static_cast<double>(output) + 0.5) - 0.5;
  const Index last = std::min(static_cast<Index>(centre + reach), size - 1);
  Taps taps;
  float sum = 0;
  for (Index i = std::max<Index>(std::lround(std::ceil(centre - reach)), 0); i <= last; ++i) {
    sum += taps.emplace_back(i, 1 - std::abs(static_cast<double>(i) - centre) / reach).second;
  }
  for (auto& tap : taps) tap.second /= sum;
  return taps;
}

Taps tensorflow_taps(Index size, Index output) {
  const Index before = output * size / kSide;
  const float beyond = static_cast<float>(output * size % kSide) / kSide;
  return {{before, 1 - beyond}, {std::min(before + 1, size - 1), beyond}};
}

std::vector<Taps> taps_of(Index size, FidProtocol protocol) {
  std::vector<Taps> all(kSide);
  for (Index i = 0; i < kSide; ++i)
    all[i] = protocol == FidProtocol::blog ? centred_taps(size, i) : tensorflow_taps(size, i);
  return all;
}

}  // namespace

const char* to_string(FidProtocol protocol) {
  return protocol == FidProtocol::blog ? "blog" : "adm";
}

void to_inception_input(const std::uint8_t* pixels, Index width, Index height, FidProtocol protocol,
                        float* input) {
  const std::vector<Taps> across = taps_of(width, protocol), down = taps_of(height, protocol);
  std::vector<float> row(3 * width);
  for (Index y = 0; y < kSide; ++y) {
    std::ranges::fill(row, 0.0F);
    for (const auto& [line, weight] : down[y]) {
      const std::uint8_t* source = pixels + 3 * line * width;
      for (Index i = 0; i < 3 * width; ++i) row[i] += weight * static_cast<float>(source[i]);
    }
    for (Index channel = 0; channel < 3; ++channel) {
      for (Index x = 0; x < kSide; ++x) {
        float value = 0;
        for (const auto& [column, weight] : across[x]) value += weight * row[3 * column + channel];
        input[(channel * kSide + y) * kSide + x] = (value - 128) / 128;
      }
    }
  }
}

}  // namespace dither
