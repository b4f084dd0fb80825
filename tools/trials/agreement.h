// Whether two runs of a case give the same results.
#pragma once

#include "tools/output/figures.h"
#include "tools/trials/cases.h"

namespace dither {

// Of the result that is nearest to its limit, or furthest past it.
struct Difference {
  std::string result;
  double error = 0;
  double limit = 1;

  bool right() const { return error <= limit; }
  const char* verdict() const { return right() ? "ok" : "WRONG"; }
};
Trial::Values results_on(Device& device, const Trial::Recipe& recipe);

Difference worst_difference(const Trial& trial, const Trial::Values& expected);

// Runs a case on the CPU, and on the GPU with each of `variations`.
Figures agreement(Device& gpu, Device& cpu, const Case& one,
                  const std::vector<Variation>& variations);

}  // namespace dither
