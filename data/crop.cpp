#include "data/crop.h"

#include <algorithm>
#include <array>
#include <cstring>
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
    axis.back().weights.reserve(weights.size());
    for (const double weight : weights) {
      axis.back().weights.push_back(
          static_cast<int>(std::lround(weight / sum * (1 << kFractionBits))));
    }
  }
  return axis;
}

constexpr int kHalf = 1 << (kFractionBits - 1);

// Blends runs of kLanes bytes that lie `stride` apart. The lanes are what gets vectorised.
template <Index kLanes>
void blend(std::uint8_t* target, const std::uint8_t* source, Index stride, const Taps& taps) {
  std::array<int, kLanes> sums;
  sums.fill(kHalf);
  source += taps.first * stride;
  for (const int weight : taps.weights) {
#pragma omp simd
    for (Index i = 0; i < kLanes; ++i) sums[i] += weight * source[i];
    source += stride;
  }
#pragma omp simd
  for (Index i = 0; i < kLanes; ++i) target[i] = std::clamp(sums[i] >> kFractionBits, 0, 255);
}

// Four bytes move faster than three. The fourth is spare, or the next pixel overwrites it.
void copy_pixels(std::uint8_t* target, Index target_step, const std::uint8_t* source,
                 Index source_step, Index count) {
#pragma GCC unroll 4
  for (Index i = 1; i < count; ++i, target += target_step, source += source_step)
    std::memcpy(target, source, 4);
  std::memcpy(target, source, 3);
}

// Rows `top` to `end`. They are taken in bands, transposed so that a column's pixels lie together.
Image resample_across(const Image& image, const std::vector<Taps>& across, Index top, Index end) {
  constexpr Index kBand = 8;
  constexpr Index kColumnBytes = 4 * kBand;
  Image result(std::ssize(across), end - top);
  std::vector<std::uint8_t> columns(kColumnBytes * image.width);
  std::vector<std::uint8_t> blended(kColumnBytes * result.width);
  for (Index first = 0; first < result.height; first += kBand) {
    const Index rows = std::min(kBand, result.height - first);
    for (Index y = 0; y < rows; ++y)
      copy_pixels(&columns[4 * y], kColumnBytes, image.at(0, top + first + y), 3, image.width);
    for (Index x = 0; x < result.width; ++x)
      blend<kColumnBytes>(&blended[kColumnBytes * x], columns.data(), kColumnBytes, across[x]);
    for (Index y = 0; y < rows; ++y)
      copy_pixels(result.at(0, first + y), 3, &blended[4 * y], kColumnBytes, result.width);
  }
  return result;
}

Image resample_down(const Image& image, const std::vector<Taps>& down) {
  constexpr Index kLanes = 32;
  const Index row = 3 * image.width;
  Image result(image.width, std::ssize(down));
  for (Index y = 0; y < result.height; ++y) {
    Index i = 0;
    for (; i + kLanes <= row; i += kLanes)
      blend<kLanes>(result.at(0, y) + i, &image.pixels[i], row, down[y]);
    for (; i < row; ++i) blend<1>(result.at(0, y) + i, &image.pixels[i], row, down[y]);
  }
  return result;
}

// Across and then down, rounding to bytes in between, and only where the result needs it.
Image resample(const Image& image, const std::vector<Taps>& across, std::vector<Taps> down) {
  const Index top = down.front().first;
  const Index end = down.back().first + std::ssize(down.back().weights);
  for (Taps& taps : down) taps.first -= top;
  return resample_down(resample_across(image, across, top, end), down);
}

Image cut_out(const Image& image, Index size) {
  Image result(size, size);
  for (Index y = 0; y < size; ++y) {
    std::copy_n(image.at((image.width - size) / 2, (image.height - size) / 2 + y), 3 * size,
                result.at(0, y));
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
  if (std::min(image.width, image.height) == size) return cut_out(image, size);
  const double scale =
      static_cast<double>(size) / static_cast<double>(std::min(image.width, image.height));
  const auto fit = [&](Index length) {
    return axis_taps(length, std::lrint(static_cast<double>(length) * scale), size, kBicubic);
  };
  return resample(image, fit(image.width), fit(image.height));
}

}  // namespace dither
