// Series that differ only in their rates, and which of them is best.
#pragma once

#include "tools/report/series.h"

namespace dither::report {

struct Ranking {
  std::size_t best;  // among the series
  Metric metric;
  Index step;
};

struct Family {
  std::string label;
  bool muon;
  std::string rate_flag;       // the one that the series run through
  std::vector<Series> series;  // by that rate
  std::size_t contest;         // the first of the families that differ only in their optimizer
  std::optional<Ranking> ranking;

  // None of their runs has diverged; and once some have finished, only those.
  std::vector<const Series*> contenders() const;
  // The best, or else the one with the lowest rate.
  const Series& leader() const { return series[ranking ? ranking->best : 0]; }
};

// Those of a contest stand together, with Adam first. They point into `runs`.
std::vector<Family> group_runs(const std::vector<Run>& runs);

}  // namespace dither::report
