#include "tools/report/series.h"

#include <algorithm>
#include <cmath>

namespace dither::report {
namespace {

Spread spread_of(const std::vector<Point>& points) {
  const auto count = static_cast<double>(points.size());
  const auto [least, most] = std::ranges::minmax(points, {}, &Point::value);
  Spread spread{.runs = std::ssize(points), .least = least.value, .most = most.value};
  for (const Point& point : points) {
    spread.mean += point.value / count;
    spread.seconds += point.seconds / count;
  }
  double squares = 0;
  for (const Point& point : points) squares += std::pow(point.value - spread.mean, 2);
  if (count > 1) spread.deviation = std::sqrt(squares / (count - 1));
  return spread;
}

std::map<Index, Spread> mean_curve(const std::vector<const Run*>& runs, Metric metric) {
  std::map<Index, std::vector<Point>> by_step;
  for (const Run* run : runs) {
    for (const auto& [step, point] : run->curves[metric]) by_step[step].push_back(point);
  }
  std::map<Index, Spread> curve;
  for (const auto& item : by_step) {
    // A step that some pass without a figure would be a dent in the mean.
    const auto spans = [&](const Run* run) {
      const Curve& own = run->curves[metric];
      return !own.empty() && own.begin()->first <= item.first && item.first <= own.rbegin()->first;
    };
    if (std::ranges::count_if(runs, spans) == std::ssize(item.second))
      curve.emplace(item.first, spread_of(item.second));
  }
  return curve;
}

}  // namespace

Series::Series(std::vector<const Run*> members) : runs(std::move(members)) {
  std::ranges::stable_sort(runs, {},
                           [](const Run* run) { return std::stoll(run->flags.at("seed")); });
  for (const Metric metric : kMetrics) curves[metric] = mean_curve(runs, metric);
}

Index Series::diverged() const { return std::ranges::count(runs, true, &Run::diverged); }

Index Series::last_step() const { return std::ranges::max(runs, {}, &Run::last_step)->last_step; }

std::optional<Index> last_common_step(const std::vector<const Series*>& all, Metric metric) {
  if (all.empty()) return std::nullopt;
  const auto& first = all.front()->curves[metric];
  const auto last = std::find_if(first.rbegin(), first.rend(), [&](const auto& point) {
    return std::ranges::all_of(
        all, [&](const Series* one) { return one->curves[metric].contains(point.first); });
  });
  return last == first.rend() ? std::nullopt : std::optional(last->first);
}

}  // namespace dither::report
