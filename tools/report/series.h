// Runs that differ only in their seed, taken together.
#pragma once

#include <optional>

#include "tools/report/runs.h"

namespace dither::report {

// Over the runs that have reached a step.
struct Spread {
  Index runs;
  double mean, least, most, seconds;
  std::optional<double> deviation;  // of a sample, so none for one run
};

struct Series {
  explicit Series(std::vector<const Run*> members);

  Index diverged() const;
  Index last_step() const;
  // Of --lr or --muon-lr.
  double rate(const std::string& flag) const { return std::stod(runs.front()->flags.at(flag)); }

  std::string label;
  std::vector<const Run*> runs;  // by seed
  std::array<std::map<Index, Spread>, kMetrics.size()> curves;
};

// The last at which all of them have the metric.
std::optional<Index> last_common_step(const std::vector<const Series*>& all, Metric metric);

}  // namespace dither::report
