#include "tools/report/tables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "tools/report/markup.h"

namespace dither::report {
namespace {

using Families = std::vector<Family>;

double hours(double seconds) { return seconds / 3600; }

Figures text_or_null(const std::string& text) { return text.empty() ? Figures() : Figures(text); }

// The family that `family` is held against, if any.
const Family* adam_beside(const Families& families, const Family& family) {
  const Family& first = families[family.contest];
  return family.muon && !first.muon ? &first : nullptr;
}

// Each metric's last figure up to `step`.
void add_metrics(Figures& row, const Series& series, Index step) {
  for (const Metric metric : kMetrics) {
    const std::string key = kMetricKeys[metric];
    for (const char* suffix : {"", "_sd", "_step"}) row[key + suffix] = nullptr;
    const auto later = series.curves[metric].upper_bound(step);
    if (later == series.curves[metric].begin()) continue;
    const auto point = std::prev(later);
    row[key] = point->second.mean;
    row[key + "_sd"] = or_null(point->second.deviation);
    if (point->first != step) row[key + "_step"] = point->first;
  }
}

std::string doubt_about(const Family& family) {
  if (family.contenders().size() + std::ranges::count_if(family.series, &Series::diverged) <
      family.series.size())
    return "some rates have not finished";
  const auto count = [](const Series& series) { return series.runs.size(); };
  if (std::ranges::adjacent_find(family.series, std::not_equal_to(), count) != family.series.end())
    return "some rates have fewer seeds";
  const auto rate = [&](const Series& series) { return series.rate(family.rate_flag); };
  if (family.series.size() == 1) return "";
  if (rate(family.leader()) == rate(family.series.front())) return "the lowest rate tried";
  return rate(family.leader()) == rate(family.series.back()) ? "the highest rate tried" : "";
}

Figures best_row(const Family& family, const Ranking& ranking, const Family* adam) {
  const Series& best = family.leader();
  Figures row{{"optimizer", family.label},
              {"lr", best.rate("lr")},
              {"muon_lr", family.muon ? Figures(best.rate("muon-lr")) : Figures()},
              {"chosen_by", family.series.size() > 1 ? kMetricKeys[ranking.metric] : Figures()},
              {"step", ranking.step},
              {"runs", best.curves[ranking.metric].at(ranking.step).runs}};
  add_metrics(row, best, ranking.step);
  for (const Metric metric : kMetrics) {
    Figures& change = row[fmt::format("{}_over_adam", kMetricKeys[metric])];
    if (adam == nullptr || !adam->ranking) continue;
    if (const auto step = last_common_step({&best, &adam->leader()}, metric))
      change = best.curves[metric].at(*step).mean / adam->leader().curves[metric].at(*step).mean;
  }
  row["note"] = text_or_null(doubt_about(family));
  return row;
}

struct Arrival {
  double step, seconds;
};

std::optional<Arrival> arrival(const Family* family, double target) {
  if (family == nullptr || !family->ranking) return std::nullopt;
  for (const auto& [step, spread] : family->leader().curves[kLoss]) {
    if (spread.mean <= target) return Arrival{static_cast<double>(step), spread.seconds};
  }
  return std::nullopt;
}

// The middle one of its runs' means. A run's first step, which warms up, is left out.
std::optional<double> seconds_per_step(const Family& family) {
  std::vector<double> means;
  for (const Series& series : family.series) {
    for (const Run* run : series.runs) {
      const Curve& curve = run->curves[kLoss];
      if (curve.size() < 2) continue;
      means.push_back((curve.rbegin()->second.seconds - curve.begin()->second.seconds) /
                      static_cast<double>(curve.rbegin()->first - curve.begin()->first));
    }
  }
  if (means.empty()) return std::nullopt;
  std::ranges::sort(means);
  return (means[means.size() / 2] + means[(means.size() - 1) / 2]) / 2;
}

std::set<std::string> devices_of(const Family& family) {
  std::set<std::string> devices;
  for (const Series& series : family.series) {
    for (const Run* run : series.runs) devices.insert(run->device);
  }
  devices.erase("");
  return devices;
}

bool times_compare(const Family& family, const Family& adam) {
  std::set<std::string> devices = devices_of(family);
  devices.merge(devices_of(adam));
  return devices.size() <= 1;
}

Figures target_row(const Family& family, const Family* adam, double target) {
  const std::optional<Arrival> own = arrival(&family, target), adams = arrival(adam, target);
  return {{"setting", family.leader().label},
          {"target_loss", target},
          {"steps", own ? Figures(static_cast<Index>(own->step)) : Figures()},
          {"hours", own ? Figures(hours(own->seconds)) : Figures()},
          {"steps_over_adam", own && adams ? Figures(own->step / adams->step) : Figures()},
          {"hours_over_adam", own && adams && times_compare(family, *adam)
                                  ? Figures(own->seconds / adams->seconds)
                                  : Figures()},
          {"note", text_or_null(own ? "" : "not reached")}};
}

Figures cost_row(const Family& family, const Family* adam) {
  const std::optional<double> own = seconds_per_step(family);
  const bool compares = adam != nullptr && times_compare(family, *adam);
  const std::optional<double> adams = compares ? seconds_per_step(*adam) : std::nullopt;
  return {{"optimizer", family.label},
          {"device", text_or_null(fmt::format("{}", fmt::join(devices_of(family), "; ")))},
          {"step_ms", own ? Figures(1000 * *own) : Figures()},
          {"overhead", own && adams ? Figures(*own / *adams - 1) : Figures()},
          {"note", text_or_null(adam != nullptr && !compares ? "the devices differ" : "")}};
}

Figures setting_row(const Series& series) {
  const auto& loss = series.curves[kLoss];
  Figures row{{"setting", series.label},
              {"step", series.last_step()},
              {"runs", loss.empty() ? 0 : loss.rbegin()->second.runs}};
  add_metrics(row, series, series.last_step());
  return row;
}

Figures run_row(const Run& run, const Series& series) {
  const Curve& loss = run.curves[kLoss];
  Figures row{{"folder", as_utf8(run.folder)},
              {"setting", series.label},
              {"seed", std::stoll(run.flags.at("seed"))},
              {"state", run.finished() ? "finished"
                        : run.diverged ? "diverged"
                                       : "unfinished"},
              {"step", run.last_step},
              {"hours", loss.empty() ? 0 : hours(loss.rbegin()->second.seconds)}};
  for (const Metric metric : kMetrics) {
    const Curve& curve = run.curves[metric];
    row[kMetricKeys[metric]] = curve.empty() ? Figures() : Figures(curve.rbegin()->second.value);
  }
  return row;
}

}  // namespace

Figures make_tables(const Families& families, std::optional<double> target_loss) {
  std::map<std::size_t, double> targets;  // by contest
  for (const Family& family : families) {
    const auto& loss = family.leader().curves[kLoss];
    if (!family.ranking || loss.empty()) continue;
    double& target = targets[family.contest];
    target = target_loss.value_or(std::max(target, loss.rbegin()->second.mean));
  }

  Figures tables;
  for (const char* name : {"best", "target", "cost", "settings", "runs"})
    tables[name] = Figures::array();
  for (const Family& family : families) {
    const Family* adam = adam_beside(families, family);
    if (family.ranking) {
      tables["best"].push_back(best_row(family, *family.ranking, adam));
      tables["target"].push_back(target_row(family, adam, targets[family.contest]));
    }
    tables["cost"].push_back(cost_row(family, adam));
    for (const Series& series : family.series) {
      tables["settings"].push_back(setting_row(series));
      for (const Run* run : series.runs) tables["runs"].push_back(run_row(*run, series));
    }
  }
  return tables;
}

Figures curve_rows(const Series& series) {
  Figures rows = Figures::array();
  for (const Metric metric : kMetrics) {
    for (const auto& [step, spread] : series.curves[metric]) {
      rows.push_back({{"setting", series.label},
                      {"metric", kMetricKeys[metric]},
                      {"step", step},
                      {"hours", hours(spread.seconds)},
                      {"runs", spread.runs},
                      {"mean", spread.mean},
                      {"sd", or_null(spread.deviation)},
                      {"least", spread.least},
                      {"most", spread.most}});
    }
  }
  return rows;
}

Figures without_empty_columns(Figures rows) {
  const Figures first = rows.empty() ? Figures() : rows.front();
  for (const auto& column : first.items()) {
    const auto is_empty = [&](const Figures& row) { return row.at(column.key()).is_null(); };
    if (!std::all_of(rows.begin(), rows.end(), is_empty)) continue;
    for (Figures& row : rows) row.erase(column.key());
  }
  return rows;
}

}  // namespace dither::report
