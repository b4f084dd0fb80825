#include "tools/runs/run_identity.h"

#include "tools/runs/run_settings.h"
#include "tools/settings/optimizer_settings.h"

namespace dither {

FlagValues spelt_out(const FlagValues& values) {
  RunSettings settings;
  const Flags flags = settings.flags();
  apply_flags(flags, values);
  OptimizerConfig& optimizer = settings.optimizer;
  optimizer.muon_rate = optimizer.muon_rate_or_default();
  if (optimizer.schedule.decay != RateSchedule::Decay::constant)
    optimizer.schedule.end_by_default_at(settings.steps);

  FlagValues all = values;
  for (const Flag& flag : flags) all[flag.name] = flag.get();
  if (!optimizer.muon)
    std::erase_if(all, [](const auto& item) { return belongs_to_muon(item.first); });
  return all;
}

bool belongs_to_muon(const std::string& name) {
  return name == "muon" || is_for_muon({.name = name});
}

bool is_incidental(const std::string& name) {
  static DeviceSettings device;
  static const Flags of_device = device_flags(device);
  return has_flag(of_device, name) || name.ends_with("-every") || name == "checkpoint-minutes" ||
         name == "micro-batch" || name == "log-updates" || name == "inception" || name == "gpus" ||
         name == "rank-timeout";
}

}  // namespace dither
