#include "tools/report/plots.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/report/chart.h"

namespace dither::report {
namespace {

constexpr std::array kMetricNames{"training loss", "validation loss", "FID"};
constexpr std::size_t kMostDots = 40;

Chart::Mark mark_at(double x, const Spread& spread) {
  return {x, spread.mean, spread.least, spread.most};
}

// Its length in seconds, and its name.
std::pair<double, const char*> time_unit(const std::vector<const Series*>& all) {
  double longest = 0;
  for (const Series* series : all) {
    const auto& loss = series->curves[kLoss];
    if (!loss.empty()) longest = std::max(longest, loss.rbegin()->second.seconds);
  }
  if (longest >= 2 * 3600) return {3600, "hours"};
  return longest >= 5 * 60 ? std::pair(60.0, "minutes") : std::pair(1.0, "seconds");
}

void add(Plots& plots, std::string name, Chart chart) {
  std::erase_if(chart.lines, [](const Chart::Line& line) { return line.marks.empty(); });
  if (!chart.lines.empty()) plots.push_back({std::move(name), to_svg(chart)});
}

Chart curve_chart(const std::vector<const Series*>& all, Metric metric, bool by_time) {
  const std::pair<double, const char*> unit = time_unit(all);
  Chart chart{.x_label = by_time ? fmt::format("{} of training", unit.second) : "steps",
              .y_label = kMetricNames[metric],
              .dots = metric != kLoss};
  if (metric != kFid) {
    chart.skipped_share = 0.15;
    chart.ceiling = 2;
  }
  for (const Series* series : all) {
    Chart::Line line{series->label, chart.lines.size()};
    for (const auto& [step, spread] : series->curves[metric])
      line.marks.push_back(
          mark_at(by_time ? spread.seconds / unit.first : static_cast<double>(step), spread));
    chart.dots &= line.marks.size() <= kMostDots;
    chart.lines.push_back(std::move(line));
  }
  return chart;
}

Plots curve_plots(const std::vector<const Series*>& all, const std::string& prefix,
                  const std::string& subject) {
  Plots plots;
  for (const Metric metric : {kFid, kValidationLoss, kLoss}) {
    for (const bool by_time : {false, true}) {
      const char* against = by_time ? "time" : "steps";
      Chart chart = curve_chart(all, metric, by_time);
      chart.title = fmt::format("{}: {} against {}", subject, kMetricNames[metric], against);
      add(plots, fmt::format("{}{}-{}", prefix, kMetricKeys[metric], against), std::move(chart));
    }
  }
  return plots;
}

// Where both rates vary, each of one has the best of the other.
std::vector<Chart::Mark> marks_by_rate(const Family& family, Metric metric) {
  const std::vector<const Series*> contenders = family.contenders();
  const std::optional<Index> step = last_common_step(contenders, metric);
  std::vector<Chart::Mark> marks;
  if (!step) return marks;
  for (const Series& series : family.series) {
    const double rate = series.rate(family.rate_flag);
    const bool contends = std::ranges::count(contenders, &series) > 0;
    if (rate <= 0 || (!contends && series.diverged() == 0)) continue;
    const Chart::Mark mark =
        contends ? mark_at(rate, series.curves[metric].at(*step)) : Chart::Mark{rate, INFINITY};
    if (marks.empty() || marks.back().x != rate) marks.push_back(mark);
    if (mark.y < marks.back().y) marks.back() = mark;
  }
  return marks;
}

Plots rate_plots(const std::vector<Family>& families) {
  Plots plots;
  for (const Metric metric : {kFid, kValidationLoss, kLoss}) {
    Chart chart{.title = fmt::format("The last {} against the rate", kMetricNames[metric]),
                .x_label = "rate",
                .y_label = kMetricNames[metric],
                .log_x = true,
                .dots = true,
                .ceiling = metric == kFid ? 3 : 1.4};
    for (const Family& family : families) {
      chart.lines.push_back({fmt::format("{}, by {}", family.label, family.rate_flag),
                             chart.lines.size(), marks_by_rate(family, metric)});
    }
    add(plots, fmt::format("{}-rate", kMetricKeys[metric]), std::move(chart));
  }
  return plots;
}

}  // namespace

AllPlots draw_plots(const std::vector<Family>& families) {
  AllPlots plots;
  std::vector<const Series*> leaders;
  bool rates_vary = false;
  for (const Family& family : families) {
    leaders.push_back(&family.leader());
    Plots& own = plots.families.emplace_back();
    if (family.series.size() == 1) continue;
    rates_vary = true;
    std::vector<const Series*> all;
    for (const Series& series : family.series) all.push_back(&series);
    own = curve_plots(all, fmt::format("rates-{}-", leaders.size()), family.label);
  }
  plots.leaders = curve_plots(leaders, "", rates_vary ? "The best rates" : "All runs");
  if (rates_vary) plots.rates = rate_plots(families);
  return plots;
}

}  // namespace dither::report
