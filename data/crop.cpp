#include "data/crop.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace dither {
namespace {

// Weights are fixed-point, with room for 8-bit values and the bicubic filter's overshoot.
constexpr int kFractionBits = 22;

struct Filter {
  double support;
  double (*weight)(double);
};

constexpr Filter kBox{0.5, [](double x) { return x > -0.5 && x <= 0.5 ? 1.0 : 0.0; }};

// Keys's cubic with a = −1/2.
constexpr Filter kBicubic{2, [](double x) {
                            x = std::abs(x);
                            if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
                            return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
                          }};

// The source pixels that make one result pixel.
struct Taps {
  Index first;
  std::vector<int> weights;
};

// For the middle `kept` pixels of an axis that goes from length `from` to length `to`.
std::vector<Taps> axis_taps(Index from, Index to, Index kept, Filter filter) {
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  const double spread = std::max(scale, 1.0);
  const double reach = filter.support * spread;
  std::vector<Taps> axis;
  std::vector<double> weights;
  for (Index i = (to - kept) / 2; std::ssize(axis) < kept; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) * scale;
    const Index first = std::max<Index>(std::lround(centre - reach), 0);
    const Index end = std::min<Index>(std::lround(centre + reach), from);
    weights.clear();
    for (Index j = first; j < end; ++j) {
      weights.push_back(filter.weight((static_cast<double>(j) - centre + 0.5) / spread));
    }
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    axis.push_back({first});
    for (const double weight : weights) {
      axis.back().weights.push_back(
          static_cast<int>(std::lround(weight / sum * (1 << kFractionBits))));
    }
  }
  return axis;
}

void blend(std::uint8_t* target, const std::uint8_t* source, Index stride, const Taps& taps) {
  constexpr int kHalf = 1 << (kFractionBits - 1);
  std::array sums{kHalf, kHalf, kHalf};
  for (const int weight : taps.weights) {
    for (int channel = 0; channel < 3; ++channel) sums[channel] += weight * source[channel];
    source += stride;
  }
  for (int channel = 0; channel < 3; ++channel) {
    target[channel] = std::clamp(sums[channel] >> kFractionBits, 0, 255);
  }
}

// Across and then down, rounding to bytes in between, and only where the result needs it.
Image resample(const Image& image, const std::vector<Taps>& across, const std::vector<Taps>& down) {
  const Index top = down.front().first;
  Image rows(std::ssize(across), down.back().first + std::ssize(down.back().weights) - top);
  for (Index y = 0; y < rows.height; ++y) {
    for (Index x = 0; x < rows.width; ++x) {
      blend(rows.at(x, y), image.at(across[x].first, top + y), 3, across[x]);
    }
  }
  Image result(rows.width, std::ssize(down));
  for (Index y = 0; y < result.height; ++y) {
    for (Index x = 0; x < result.width; ++x) {
      blend(result.at(x, y), rows.at(x, down[y].first - top), 3 * rows.width, down[y]);
    }
  }
  return result;
}

}  // namespace

Image centre_crop(Image image, Index size) {
  while (std::min(image.width, image.height) >= 2 * size) {
    const auto halve = [](Index length) { return axis_taps(length, length / 2, length / 2, kBox); };
    image = resample(image, halve(image.width), halve(image.height));
  }
  if (image.width == size && image.height == size) return image;
  const double scale =
      static_cast<double>(size) / static_cast<double>(std::min(image.width, image.height));
  const auto fit = [&](Index length) {
    return axis_taps(length, std::lrint(static_cast<double>(length) * scale), size, kBicubic);
  };
  return resample(image, fit(image.width), fit(image.height));
}

}  // namespace dither
