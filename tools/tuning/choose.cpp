#include "tools/tuning/choose.h"

#include <algorithm>

#include "kernels/core/card.h"
#include "kernels/core/error.h"
#include "models/sampler.h"
#include "tools/cluster/team.h"
#include "tools/trials/timing.h"
#include "tools/tuning/cache.h"
#include "tools/tuning/supervisor.h"

namespace dither {
namespace {

using Named = std::map<std::string, std::string>;

Verdicts verdicts_for(const Device& device, const DeviceSettings& settings, const TuningJob& job) {
  if (job.choices.empty()) return {};
  const VerdictCache cache(device, job);
  if (std::optional<Verdicts> known = cache.load()) {
    announce("kernels: as tried before, in {}", cache.path().string());
    return *known;
  }
  announce("kernels: trying each variant on this card, once; --kernels portable skips that");
  const TrialOutcome trials = try_in_children(job, std::chrono::seconds(settings.kernel_timeout));
  if (trials.obstacle.empty()) {
    cache.save(trials.verdicts);
  } else {
    announce("kernels: the trials stopped, as {}; where none was tried, the portable ones run",
             trials.obstacle);
  }
  return trials.verdicts;
}

Named choose_here(const Device& device, const DeviceSettings& settings, const TuningJob& job,
                  const std::string& earlier) {
  const Verdicts verdicts = verdicts_for(device, settings, job);
  for (const Verdict& verdict : verdicts) {
    if (verdict.right()) continue;
    announce("kernels: '{}' is left out for {}, as it {}", verdict.variant, verdict.choice,
             verdict.outcome);
  }
  Named named = fastest(verdicts).named;
  if (earlier.empty()) return named;

  const Named before = Figures::parse(earlier);
  for (const Choice& choice : job.choices) {
    const std::string& portable = choice.variants.front().first;
    const std::string variant = before.contains(choice.name) ? before.at(choice.name) : portable;
    const Verdict* verdict = find_verdict(verdicts, choice.name, variant);
    if (variant == portable || (verdict != nullptr && verdict->right())) {
      named[choice.name] = variant;
    } else {
      announce(
          "kernels: the run has used '{}' for {}, which has not passed here, so its bits change",
          variant, choice.name);
    }
  }
  return named;
}

}  // namespace

Family family_at_hand(const Device& device, const DeviceSettings& settings) {
  const Family own = device.backend() == Backend::cpu ? Family::portable
                     : is_hopper()                    ? Family::hopper
                                                      : Family::ampere;
  const Family common = std::ranges::min(team().share_value(own));
  const Family asked = untried_kernels(settings, common).family;
  require(asked <= common, "--kernels {}, and this is {}",
          asked == Family::hopper ? "hopper needs compute capability 9.0, as an H100 or H200 has"
                                  : "ampere needs a GPU",
          device.name());
  return common;
}

KernelChoices untried_kernels(const DeviceSettings& settings, Family at_hand) {
  return {
      settings.forced_family().value_or(at_hand == Family::hopper ? at_hand : Family::portable)};
}

bool tries_kernels(const Device& device, const DeviceSettings& settings) {
  return !settings.forced_family() && device.backend() == Backend::cuda && !simulated(device);
}

KernelChoices choose_kernels(const Device& device, const DeviceSettings& settings, TuningJob job,
                             const std::string& earlier) {
  job.most = family_at_hand(device, settings);
  if (!tries_kernels(device, settings)) return untried_kernels(settings, job.most);
  const std::string own =
      team().first() ? to_text(KernelChoices{.named = choose_here(device, settings, job, earlier)})
                     : "";
  return {.named = Figures::parse(team().share(own).front())};
}

KernelChoices choose_sampling_kernels(const Device& device, const DeviceSettings& settings,
                                      const DitConfig& model, Index batch_size) {
  TuningJob job{model};
  job.mode = Mode::inference;
  job.batches = {batch_size};
  job.choices = Sampler::choices(model);
  job.model.layers = 1;
  return choose_kernels(device, settings, job);
}

std::string to_text(const KernelChoices& kernels) { return Figures(kernels.named).dump(); }

}  // namespace dither
