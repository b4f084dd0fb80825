// Whether two runs of a case give the same results.
#pragma once

#include "tools/figures.h"
#include "tools/measure/cases.h"

namespace dither {

// Of the result that is nearest to its limit, or furthest past it.
struct Difference {
  std::string result;
  double error = 0;
  double limit = 1;
};
Difference worst_difference(const Trial& trial, const Trial::Values& expected);

// Runs a case on the CPU, and on the GPU with each of `variations`. A row's verdict is "ok" or
// "WRONG".
Figures agreement(Device& gpu, Device& cpu, const Case& one,
                  const std::vector<Variation>& variations);

}  // namespace dither
