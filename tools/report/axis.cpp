#include "tools/report/axis.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace dither::report {
namespace {

constexpr double kMostIntervals = 8;
constexpr double kLabelPixels = 48;

double round_interval(double span) {
  const double unit = std::pow(10, std::floor(std::log10(span / kMostIntervals)));
  for (const double factor : {1, 2, 5}) {
    if (span <= kMostIntervals * factor * unit) return factor * unit;
  }
  return 10 * unit;
}

std::string tick_text(double value, double interval) {
  if (value == 0) return "0";
  if (std::abs(value) >= 1e9 || interval < 1e-6) return fmt::format("{:.4g}", value);
  if (interval >= 1e6) return fmt::format("{:g}M", value / 1e6);
  if (interval >= 1e3) return fmt::format("{:g}k", value / 1e3);
  const int decimals = static_cast<int>(std::ceil(-std::log10(interval) - 1e-9));
  return fmt::format("{:.{}f}", value, std::max(decimals, 0));
}

}  // namespace

Axis Axis::linear(double least, double most, double from_pixel, double to_pixel) {
  const double span = std::max({most - least, std::abs(most) * 1e-3, 1e-12});
  Axis axis{least == 0 ? 0 : least - span / 25, least + span + span / 40, from_pixel, to_pixel};
  const double interval = round_interval(span);
  const double first = std::ceil(axis.start / interval);
  for (int i = 0; i <= kMostIntervals + 1; ++i) {
    const double value = (first + i) * interval;
    if (value <= axis.end) axis.ticks.emplace_back(value, tick_text(value, interval));
  }
  return axis;
}

Axis Axis::logarithmic(std::vector<double> values, double from_pixel, double to_pixel) {
  std::ranges::sort(values);
  constexpr double kMargin = 1.25;
  Axis axis{values.front() / kMargin, values.back() * kMargin, from_pixel, to_pixel, true};
  for (const double value : values) {
    if (axis.ticks.empty() ||
        axis.pixel(value) - axis.pixel(axis.ticks.back().first) >= kLabelPixels)
      axis.ticks.emplace_back(value, fmt::format("{:.3g}", value));
  }
  return axis;
}

double Axis::pixel(double value) const {
  const double share =
      log ? std::log(value / start) / std::log(end / start) : (value - start) / (end - start);
  // Far outside, a renderer would lose its precision.
  return std::lerp(from_pixel, to_pixel, std::clamp(share, -20.0, 20.0));
}

}  // namespace dither::report
