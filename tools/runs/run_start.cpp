#include "tools/runs/run_start.h"

#include "tools/cluster/team.h"
#include "tools/runs/weights.h"

namespace dither {
namespace {

// Release 0.1.0 had neither flag, and its runs go on with the images that they had.
FlagValues with_earlier_behaviour(FlagValues stored) {
  stored.merge(FlagValues{{"exif", "jpeg"}, {"max-unreadable", "100"}});
  return stored;
}

FlagValues read_config(const RunFolder& folder) {
  FlagValues values = flags_from_json(read_file(folder.config()), folder.config());
  RunSettings settings;
  require_known(settings.flags(), values, folder.config(), "a run");
  return with_earlier_behaviour(values);
}

std::optional<SafetensorsFile> own_checkpoint(const RunFolder& folder) {
  if (folder.root().empty() || folder.checkpoints().empty()) return std::nullopt;
  std::optional<SafetensorsFile> file = folder.newest_whole_checkpoint();
  require(file.has_value(),
          "every checkpoint in {} is damaged; restore one, or choose another --out",
          folder.root().string());
  return file;
}

}  // namespace

RunStart find_start(const RunFolder& folder, const fs::path& branch_from, FlagValues given) {
  // So that another working folder, or another way to write a path, is no change.
  for (const char* name : {"data", "labels", "val-data", "init", "inception", "fid-reference"}) {
    if (!given.contains(name) || given[name].empty()) continue;
    given[name] = fs::weakly_canonical(fs::absolute(given[name])).string();
  }
  RunStart start;
  apply_flags(start.settings.flags(), given);

  start.checkpoint = own_checkpoint(folder);
  const bool has_own = start.checkpoint.has_value();
  if (has_own && !branch_from.empty()) {
    announce("the run's own checkpoints come before --resume-checkpoint");
  } else if (!branch_from.empty()) {
    require_converted(branch_from);
    verify(start.checkpoint.emplace(branch_from));
    start.branches = true;
  }
  if (start.checkpoint) {
    start.position = stored_position(*start.checkpoint);
    const FlagValues stored = with_earlier_behaviour(stored_flags(*start.checkpoint));
    // config.json has what was changed since the checkpoint, by an earlier command or by hand.
    given.merge(has_own && fs::exists(folder.config()) ? read_config(folder) : FlagValues(stored));
    start.settings = continued(stored, given, start.checkpoint->path());
    require(start.position.step <= start.settings.steps, "{} is already past --steps {}",
            start.checkpoint->path().string(), start.settings.steps);
  }
  if (!has_own && !folder.root().empty() && folder.has_logged_steps()) {
    // It never saved, so it starts again; but as the same run, not as another over its log.
    given.merge(read_config(folder));
    start.settings = continued(read_config(folder), given, folder.root());
  }

  start.classes_may_grow = !given.contains("classes");
  if (!start.checkpoint && !start.settings.init.empty()) {
    adopt_model_to_tune(start.initial_weights.emplace(open_weights(start.settings.init)), given,
                        start.settings.model);
  }
  return start;
}

}  // namespace dither
