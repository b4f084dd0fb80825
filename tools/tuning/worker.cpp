#include "tools/tuning/worker.h"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "tools/trials/agreement.h"
#include "tools/trials/timing.h"
#include "tools/tuning/job.h"

namespace dither {
namespace {

constexpr Index kRepeats = 5;

void say(const Verdict& verdict) {
  fmt::print("{}\n", Figures(verdict).dump());
  std::fflush(stdout);
}

// Memory that an earlier trial has freed still holds its right values.
void clear_temporaries(Device& device, const Trial& trial) {
  for (const Launch& launch : trial.launches()) {
    for (const Access& access : launch.accesses) {
      const Buffer& buffer = *access.tensor.buffer();
      if (access.writes && !buffer.persistent) device.clear(buffer.memory.get(), buffer.bytes);
    }
  }
}

// Runs the whole trial several times, and returns the milliseconds of that choice's launches.
double time_choice(Device& device, const Trial& trial, const std::string& choice) {
  const auto inside = [&](const Launch& launch) {
    return std::ranges::count(launch.scope.choices, choice) > 0;
  };
  const auto runs = runs_of(trial.launches(), inside);
  std::vector<Device::Work> parts(runs.size());
  std::ranges::transform(runs, parts.begin(), [&](auto run) { return work_of(device, run); });
  clear_temporaries(device, trial);
  const std::vector<Timings> timings = time_parts(device, parts, kRepeats);
  double ms = 0;
  for (std::size_t i = 0; i < runs.size(); ++i)
    ms += inside(runs[i].front()) ? timings[i].median() : 0;
  return ms;
}

class Worker {
 public:
  explicit Worker(const Figures& order)
      : job_(TuningJob::from_json(order.at("job"))),
        verdicts_(order.at("verdicts")),
        device_(open_cuda()) {
    for (const Index images : job_.batches) {
      suites_.push_back(cases(job_.model, images, "", job_.optimizer));
    }
    for (const Choice& choice : job_.choices) open_.insert(choice.name);
  }

  void run() {
    for (std::size_t number = 0; number < suites_[0].size(); ++number) {
      const Case& one = suites_[0][number];
      // Only those that have a choice are traced in the job's mode, as a loss has no inference.
      if (Trial::choices(*device_, one.recipe).empty()) continue;
      references_.clear();
      // An outer choice is made once its portable variant is at its best.
      std::vector<Choice> choices = Trial::choices(*device_, one.recipe, job_.mode);
      std::ranges::stable_sort(choices, std::greater{}, &Choice::depth);
      for (const Choice& choice : choices) {
        if (open_.erase(choice.name) > 0 && !try_variants(number, choice)) return;
      }
    }
  }

 private:
  bool try_variants(std::size_t number, const Choice& choice) {
    for (const auto& [variant, family] : choice.variants) {
      if (family > job_.most || find_verdict(verdicts_, choice.name, variant) != nullptr) continue;
      if (references_.empty()) prepare_references(number);
      say({choice.name, variant, kTrying});
      verdicts_.push_back(try_variant(number, choice.name, variant));
      say(verdicts_.back());
      if (!verdicts_.back().right()) return false;
    }
    return true;
  }

  void prepare_references(std::size_t number) {
    say({.outcome = kPreparing});
    for (const std::vector<Case>& suite : suites_) {
      const Trial trial(*device_, suite[number].recipe, {}, job_.mode);
      time_choice(*device_, trial, "");  // as often as the others, since an update has a state
      references_.push_back(trial.all_values());
    }
  }

  Verdict try_variant(std::size_t number, const std::string& choice, const std::string& variant) {
    KernelChoices kernels = fastest(verdicts_);
    kernels.named[choice] = variant;
    Verdict verdict{choice, variant, Verdict::kRight};
    for (std::size_t i = 0; i < suites_.size(); ++i) {
      const Trial trial(*device_, suites_[i][number].recipe, kernels, job_.mode);
      const double ms = time_choice(*device_, trial, choice);
      if (i == 0) verdict.ms = ms;
      // Each of the two may be a limit away from the truth.
      const Difference worst = worst_difference(trial, references_[i]);
      if (worst.error > 2 * worst.limit) {
        return {choice, variant,
                fmt::format("is wrong: a row of {} is off by {:.2g}", worst.result, worst.error)};
      }
    }
    return verdict;
  }

  TuningJob job_;
  Verdicts verdicts_;
  std::unique_ptr<Device> device_;
  std::vector<std::vector<Case>> suites_;  // for each batch
  std::vector<Trial::Values> references_;  // likewise, of the current case
  std::set<std::string> open_;
};

}  // namespace

void run_trials(const std::string& order) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Worker(Figures::parse(order)).run();
}

}  // namespace dither
