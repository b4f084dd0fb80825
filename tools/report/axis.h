// From values to pixels, with ticks at round ones.
#pragma once

#include <string>
#include <vector>

namespace dither::report {

struct Axis {
  // It holds `least` and `most`.
  static Axis linear(double least, double most, double from_pixel, double to_pixel);
  // With ticks at those of the positive `values` that have room.
  static Axis logarithmic(std::vector<double> values, double from_pixel, double to_pixel);

  double pixel(double value) const;

  double start, end, from_pixel, to_pixel;
  bool log = false;
  std::vector<std::pair<double, std::string>> ticks;
};

}  // namespace dither::report
