// A run's metrics.jsonl, boiled down to curves in one pass.
#pragma once

#include <array>
#include <map>

#include "engine/files.h"
#include "kernels/core/portable.h"

namespace dither::report {

// From the least telling to the most.
enum Metric { kLoss, kValidationLoss, kFid };
inline constexpr std::array kMetrics{kLoss, kValidationLoss, kFid};
inline constexpr std::array kMetricKeys{"loss", "val_loss", "fid"};

// The loss at a step is the mean of the last tenth of the steps so far, up to this many. That does
// not depend on how long a run goes on, so any two compare.
constexpr Index kLongestWindow = 5000;

struct Point {
  double value, seconds;
};
// By step.
using Curve = std::map<Index, Point>;

struct Log {
  // The loss is kept at steps of up to three significant digits, at evaluations, and at the end.
  std::array<Curve, kMetrics.size()> curves;
  Index last_step = 0;
  bool diverged = false;  // at the last step
};

// A last line that is still being written is passed over. Any other bad line is an Error.
Log read_log(const fs::path& path);

}  // namespace dither::report
