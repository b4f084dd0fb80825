#include "tools/sweep/runs.h"

#include <algorithm>
#include <cstring>

#include "kernels/core/error.h"
#include "tools/cli/checksum.h"
#include "tools/runs/run_identity.h"
#include "tools/settings/optimizer_settings.h"

namespace dither {
namespace {

// The end of `text`, in letters that no shell or file system minds. A hash stands for what is lost.
std::string plain(const std::string& text, std::size_t longest) {
  std::string kept = text.substr(text.size() - std::min(text.size(), longest));
  std::ranges::replace_if(
      kept, [](unsigned char c) { return !std::isalnum(c) && !std::strchr("._=+-", c); }, '-');
  return kept == text ? kept : kept + '-' + checksum_of("name", text).substr(0, 8);
}

// It does not depend on the other runs, so a grid can grow.
std::string folder_name(const GridPoint& point, const FlagValues& all) {
  constexpr std::size_t kLongestValue = 24, kLongestName = 200;
  std::string name = all.contains("muon") ? "muon" : "adam", seed;
  for (const std::string& flag : point.varied) {
    if (flag == "muon" || !all.contains(flag) || !point.flags.contains(flag)) continue;
    (flag == "seed" ? seed : name) +=
        fmt::format("_{}={}", flag, plain(all.at(flag), kLongestValue));
  }
  return plain(name + seed, kLongestName);
}

TrainSettings checked_settings(FlagValues& values) {
  TrainSettings settings;
  const Flags flags = settings.flags();
  for (const Flag& flag : flags) {
    if (flag.placeholder == "PATH" && values.contains(flag.name))
      values[flag.name] = fs::weakly_canonical(fs::absolute(values[flag.name]));
  }
  apply_flags(flags, values);
  if (settings.run.init.empty()) validate(settings.run.model);  // or its file has a say
  OptimizerConfig optimizer = settings.run.optimizer;
  optimizer.schedule.end_by_default_at(settings.run.steps);
  validate(optimizer);
  if (settings.run.init.empty()) settings.run.evaluation.sampler.validate(settings.run.model);
  demanded_backend(settings.run.device);
  return settings;
}

// `train` would apply most changes, and the run would then be neither experiment.
void require_same_experiment(const SweepRun& run, const FlagValues& wanted) {
  if (!run.folder.has_logged_steps()) return;
  const fs::path config = run.folder.config();
  DitConfig model;
  const FlagValues stored = flags_from_json(read_file(config), config);
  for (const auto& [name, had] : spelt_out(stored)) {
    if (name.starts_with("fid-") && !stored.contains("inception")) continue;  // it has no FID yet
    const bool found_by_train =
        !run.flags.contains(name) &&
        (name == "classes" || (run.flags.contains("init") && has_flag(model_flags(model), name)));
    if (name == "steps" || is_incidental(name) || found_by_train) continue;
    const std::string asked = wanted.contains(name) ? wanted.at(name) : "";
    require(had == asked, "{} has --{} {}, and the sweep has it {}; choose another --out",
            config.string(), name, had.empty() ? "left out" : had,
            asked.empty() ? "left out" : "as " + asked);
  }
}

}  // namespace

std::vector<SweepRun> plan_runs(const std::vector<GridPoint>& points, const FlagValues& overrides,
                                const fs::path& out) {
  std::vector<SweepRun> runs;
  std::set<std::string> experiments, names;
  for (GridPoint point : points) {
    for (const auto& [name, value] : overrides) point.flags[name] = value;
    std::erase_if(point.flags, [](const auto& item) { return item.second.empty(); });
    TrainSettings settings;
    try {
      settings = checked_settings(point.flags);
    } catch (const Error& error) {
      fail("run {} of the sweep: {}", runs.size(), error.what());
    }
    const FlagValues all = spelt_out(point.flags);
    if (!experiments.insert(Checksum(all).text()).second) continue;
    const std::string name = folder_name(point, all);
    require(
        names.insert(name).second,
        R"(two runs would share the folder {}; set what tells them apart in a "grid" or a case)",
        name);
    runs.push_back({std::ssize(runs), RunFolder(out / name), point.flags, settings});
    if (point.flags.contains("data")) require_same_experiment(runs.back(), all);
  }
  return runs;
}

}  // namespace dither
