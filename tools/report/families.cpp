#include "tools/report/families.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "tools/runs/run_identity.h"

namespace dither::report {
namespace {

using Names = std::set<std::string>;
using Runs = std::vector<const Run*>;

FlagValues without(FlagValues flags, const std::function<bool(const std::string&)>& test) {
  std::erase_if(flags, [&](const auto& item) { return test(item.first); });
  return flags;
}

bool is_rate(const std::string& name) { return name == "lr" || name == "muon-lr"; }

Names differing(const std::vector<FlagValues>& all) {
  Names names;
  FlagValues first;
  for (const FlagValues& flags : all) {
    for (const auto& [name, value] : flags) {
      if (first.emplace(name, value).first->second != value) names.insert(name);
    }
  }
  return names;
}

// An incidental flag is the subject of an experiment where it is all that tells two runs apart.
Names incidentals_under_study(const std::vector<Run>& runs) {
  std::map<FlagValues, std::vector<FlagValues>> twins;
  for (const Run& run : runs) twins[without(run.flags, is_incidental)].push_back(run.flags);
  Names names;
  for (const auto& item : twins) names.merge(differing(item.second));
  return names;
}

std::string label_of(const FlagValues& flags, const Names& varied) {
  std::string label = flags.contains("muon") ? "Muon" : "Adam";
  if (flags.contains("muon") && (varied.contains("muon-scale") || flags.at("muon-scale") == "rms"))
    label += fmt::format(" ({})", flags.at("muon-scale"));
  for (const auto& [name, value] : flags) {
    if (!varied.contains(name) || value.empty() || name == "muon-scale") continue;
    label += name == "heads"
                 ? fmt::format(", width {}", std::stoi(value) * std::stoi(flags.at("head-dim")))
                 : fmt::format(", {} {}", name, value);
  }
  return label;
}

std::optional<Ranking> rank(const Family& family) {
  const std::vector<const Series*> contenders = family.contenders();
  for (const Metric metric : {kFid, kValidationLoss, kLoss}) {
    const std::optional<Index> step = last_common_step(contenders, metric);
    if (!step) continue;
    const Series* best = std::ranges::min(contenders, {}, [&, at = *step](const Series* one) {
      return one->curves[metric].at(at).mean;
    });
    return Ranking{static_cast<std::size_t>(best - family.series.data()), metric, *step};
  }
  return std::nullopt;
}

Family make_family(const Runs& runs, std::string label, std::size_t contest) {
  Family family{.label = std::move(label), .muon = runs.front()->flags.contains("muon")};
  family.contest = contest;
  std::map<std::pair<double, double>, Runs> by_rates;
  std::set<double> adam_rates, muon_rates;
  for (const Run* run : runs) {
    const double adam = std::stod(run->flags.at("lr"));
    const double muon = family.muon ? std::stod(run->flags.at("muon-lr")) : 0;
    by_rates[{muon, adam}].push_back(run);
    adam_rates.insert(adam);
    muon_rates.insert(muon);
  }
  const bool by_muon_rate = family.muon && (muon_rates.size() > 1 || adam_rates.size() == 1);
  family.rate_flag = by_muon_rate ? "muon-lr" : "lr";
  for (const auto& [rates, members] : by_rates) {
    Series& series = family.series.emplace_back(members);
    series.label = family.label;
    if (!family.muon || adam_rates.size() > 1) series.label += fmt::format(", lr {}", rates.second);
    if (family.muon) series.label += fmt::format(", muon-lr {}", rates.first);
    if (series.diverged() > 0)
      series.label += fmt::format(" ({} of {} diverged)", series.diverged(), members.size());
  }
  family.ranking = rank(family);
  return family;
}

// Numbers in their order, so that width 1024 follows 256; and `spectral` before `rms`.
struct ByValues {
  bool operator()(const FlagValues& one, const FlagValues& other) const {
    return std::ranges::lexicographical_compare(one, other, [](const auto& a, const auto& b) {
      if (a.first != b.first) return a.first < b.first;
      if (a.first == "muon-scale") return a.second > b.second;
      return strverscmp(a.second.c_str(), b.second.c_str()) < 0;
    });
  }
};

}  // namespace

std::vector<const Series*> Family::contenders() const {
  std::vector<const Series*> whole, finished;
  for (const Series& one : series) {
    if (one.diverged() > 0) continue;
    whole.push_back(&one);
    if (std::ranges::any_of(one.runs, &Run::finished)) finished.push_back(&one);
  }
  return finished.empty() ? whole : finished;
}

std::vector<Family> group_runs(const std::vector<Run>& runs) {
  const Names studied = incidentals_under_study(runs);
  std::vector<FlagValues> settings;
  std::map<FlagValues, std::map<FlagValues, Runs, ByValues>, ByValues> contests;
  for (const Run& run : runs) {
    const FlagValues& setting = settings.emplace_back(without(run.flags, [&](const auto& name) {
      return name == "seed" || is_rate(name) || (is_incidental(name) && !studied.contains(name));
    }));
    const FlagValues shared = without(setting, belongs_to_muon);
    contests[shared][without(setting, [&](const auto& name) { return shared.contains(name); })]
        .push_back(&run);
  }

  const Names varied = differing(settings);
  std::vector<Family> families;
  for (const auto& [shared, optimizers] : contests) {
    const std::size_t contest = families.size();
    for (const auto& [own, members] : optimizers) {
      FlagValues setting = own;
      setting.insert(shared.begin(), shared.end());
      families.push_back(make_family(members, label_of(setting, varied), contest));
    }
  }
  return families;
}

}  // namespace dither::report
