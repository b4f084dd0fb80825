#include "tools/sweep/inputs.h"

#include <algorithm>

#include "kernels/core/error.h"
#include "tools/output/data_progress.h"
#include "tools/settings/data_settings.h"
#include "tools/sweep/outcome.h"

namespace dither {
namespace {

FlagValues data_values(const SweepRun& run) {
  DataSettings any;
  const Flags flags = data_flags(any);
  FlagValues values = run.flags;
  std::erase_if(values, [&](const auto& item) {
    return item.first != "data" && !has_flag(flags, item.first);
  });
  return values;
}

void require_files(const SweepRun& run) {
  require(run.flags.contains("data"), "the sweep needs --data");
  TrainSettings any;
  for (const Flag& flag : any.flags()) {
    if (flag.placeholder != "PATH" || !run.flags.contains(flag.name)) continue;
    const std::string& path = run.flags.at(flag.name);
    require(fs::exists(path), "--{} {} does not exist", flag.name, path);
  }
}

}  // namespace

void check_inputs(const std::vector<SweepRun>& runs) {
  std::map<FlagValues, std::vector<const SweepRun*>> by_data;
  for (const SweepRun& run : runs) {
    if (is_final(recorded_outcome(run))) continue;
    require_files(run);
    by_data[data_values(run)].push_back(&run);
  }
  for (const auto& [values, users] : by_data) {
    const Data data = open_data(users.front()->settings.run.data, progress_observer());
    for (const SweepRun* run : users) {
      const RunSettings& settings = run->settings.run;
      require_usable(data, settings.data, settings.model.image_size);
      require(!run->flags.contains("classes") || data.train->classes() <= settings.model.classes,
              "{}: {} has {} classes, but --classes is {}", run->name(), settings.data.path,
              data.train->classes(), settings.model.classes);
    }
  }
}

}  // namespace dither
