#include "tools/measure/tally.h"

#include <fmt/ranges.h>

#include "tools/training/training_step.h"

namespace dither {

std::string shapes_of(const Launch& launch) {
  std::string read, written;
  for (const Access& access : launch.accesses) {
    std::vector<Index> sides{access.tensor.batch, access.tensor.rows, access.tensor.cols};
    std::erase(sides, 1);
    const std::string shape = sides.empty() ? "1" : fmt::format("{}", fmt::join(sides, "x"));
    if (access.reads) read += shape + ' ';
    if (access.writes) written += ' ' + shape;
  }
  return read + "->" + written;
}

void Total::add(const Launch& launch, const std::optional<Roofline>& roofline, double time) {
  ++launches;
  flops += launch.flops;
  bytes += launch.bytes();
  floor_ms += roofline ? roofline->floor_ms(launch) : 0;
  ms += time;
}

Total& Tally::operator[](const Figures& columns) {
  const auto [place, is_new] = places_.emplace(columns.dump(), totals_.size());
  if (is_new) totals_.emplace_back(columns, Total{});
  return totals_[place->second].second;
}

Figures Tally::rows(const std::function<Figures(const Total&)>& describe) const {
  Figures rows = Figures::array();
  for (const auto& [columns, total] : totals_) {
    rows.push_back(columns);
    rows.back().update(describe(total));
  }
  return rows;
}

double model_flops(const Program& training_step) {
  double sum = 0;
  for (const Launch& launch : training_step.launches()) {
    if (launch.phase == TrainingStep::kGradients) sum += launch.needed_flops;
  }
  return sum;
}

}  // namespace dither
