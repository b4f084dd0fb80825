#include "tools/runs/run_settings.h"

#include "kernels/core/error.h"
#include "tools/cluster/team.h"
#include "tools/settings/data_settings.h"

namespace dither {
namespace {

// What a checkpoint's tensors, their origin, and its place in the order of the images depend on.
bool is_fixed(const std::string& name) {
  DitConfig model;
  return has_flag(model_flags(model), name) || name == "muon" || name == "muon-adaln" ||
         name == "batch-size" || name == "seed" || name == "init";
}

}  // namespace

Flags RunSettings::flags() {
  return Flags{path_flag("data", data.path, "Folders, archives, shards, IDX files or a pack")} +
         data_flags(data) +
         Flags{path_flag("init", init, "Start from these weights: a run folder, or a file"),
               integer_flag("steps", steps, 1, kMaxSteps, "The step at which training ends")} +
         step_flags(*this) +
         Flags{integer_flag("checkpoint-every", checkpoint_every, 1, kMaxSteps,
                            "The most steps between checkpoints"),
               number_flag("checkpoint-minutes", checkpoint_minutes, kFromZero, "MINUTES",
                           "The most time between checkpoints"),
               integer_flag("eval-every", eval_every, 1, kMaxSteps,
                            "Steps between validation losses, and between grids of samples"),
               integer_flag("fid-every", fid_every, 1, kMaxSteps,
                            "Steps between FIDs, given --inception")} +
         evaluation.flags();
}

SampleSet RunSettings::preview() const {
  const Index count = default_sample_count(model, std::min(batch_size, kDefaultSampleBatch));
  return SampleSet::over_classes(count, model, seed);
}

RunSettings continued(const FlagValues& stored, const FlagValues& wanted, const fs::path& source) {
  RunSettings old_settings, settings;
  const Flags old_flags = old_settings.flags(), flags = settings.flags();
  apply_flags(old_flags, stored);
  apply_flags(flags, wanted);
  const auto shown = [](const Flag& flag) {
    return flag.get().empty() ? "its default" : flag.get();
  };
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string before = shown(old_flags[i]), after = shown(flags[i]);
    if (after == before) continue;
    require(
        !is_fixed(flags[i].name),
        "{} was trained with --{} {}, which cannot become {}; for a new run, choose another --out",
        source.string(), flags[i].name, old_flags[i].get().empty() ? "left out" : before, after);
    announce("--{} changes from {} to {}", flags[i].name, before, after);
  }
  const std::size_t averages = old_settings.optimizer.ema_decays.size();
  require(settings.optimizer.ema_decays.size() == averages,
          "{} has averages for {} values of --ema-decay, and their number cannot change",
          source.string(), averages);
  return settings;
}

}  // namespace dither
