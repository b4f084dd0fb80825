#include "tools/tuning/job.h"

#include <algorithm>

#include "tools/settings/optimizer_settings.h"
#include "tools/settings/settings.h"

namespace dither {
namespace {

Flags flags_of(TuningJob& job) { return model_flags(job.model) + muon_shape_flags(job.optimizer); }

}  // namespace

Figures TuningJob::to_json() const {
  TuningJob sizes = *this;
  sizes.model.classes = 1;
  Figures names = Figures::array();
  for (const Choice& choice : choices) names.push_back(choice.name);
  return {{"flags", Figures::parse(flags_to_json(flags_of(sizes)))},
          {"training", mode == Mode::training},
          {"batches", batches},
          {"choices", names},
          {"hopper", most == Family::hopper}};
}

TuningJob TuningJob::from_json(const Figures& json) {
  TuningJob job{.mode = json.at("training") ? Mode::training : Mode::inference,
                .batches = json.at("batches"),
                .most = json.at("hopper") ? Family::hopper : Family::ampere};
  apply_flags(flags_of(job), flags_from_json(json.at("flags").dump(), "the trials"));
  for (const Figures& name : json.at("choices")) job.choices.push_back({name});
  return job;
}

void to_json(Figures& json, const Verdict& verdict) {
  json = {{"choice", verdict.choice},
          {"variant", verdict.variant},
          {"outcome", verdict.outcome},
          {"ms", verdict.ms}};
}

void from_json(const Figures& json, Verdict& verdict) {
  verdict = {json.at("choice"), json.at("variant"), json.at("outcome"), json.at("ms")};
}

const Verdict* find_verdict(const Verdicts& verdicts, const std::string& choice,
                            const std::string& variant) {
  const auto found = std::ranges::find_if(verdicts, [&](const Verdict& verdict) {
    return verdict.choice == choice && verdict.variant == variant;
  });
  return found == verdicts.end() ? nullptr : &*found;
}

KernelChoices fastest(const Verdicts& verdicts) {
  Verdicts by_time = verdicts;
  std::ranges::stable_sort(by_time, {}, &Verdict::ms);
  KernelChoices kernels;
  for (const Verdict& verdict : by_time) {
    if (verdict.right()) kernels.named.try_emplace(verdict.choice, verdict.variant);
  }
  return kernels;
}

}  // namespace dither
