#include "tools/sweep/scheduler.h"

#include <fmt/ranges.h>
#include <omp.h>

#include <algorithm>
#include <list>
#include <thread>

#include "engine/environment.h"
#include "kernels/core/error.h"
#include "tools/cli/clock.h"
#include "tools/cli/signals.h"
#include "tools/cluster/team.h"
#include "tools/output/status_line.h"
#include "tools/sweep/process.h"

namespace dither {
namespace {

using Gpus = std::vector<std::string>;

bool needs(const SweepRun& run, Backend backend) {
  return demanded_backend(run.settings.run.device) == backend;
}

// Each as CUDA_VISIBLE_DEVICES would name it.
Gpus gpu_names() {
  const std::string visible = variable("CUDA_VISIBLE_DEVICES");
  Gpus names;
  for (const int gpu : usable_gpus())
    names.push_back(visible.empty() ? std::to_string(gpu) : split(visible, ',').at(gpu));
  return names;
}

class Scheduler {
 public:
  Scheduler(const std::vector<SweepRun>& runs, const Machine& machine)
      : runs_(runs), machine_(machine), outcomes_(runs.size()), failed_on_(runs.size()) {
    Index ranks = 0;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      outcomes_[i] = recorded_outcome(runs[i]);
      if (is_final(outcomes_[i])) continue;
      queue_.push_back(i);
      ranks = std::max(ranks, runs[i].gpus());
    }
    // On the CPU the threads decide the rounding, so they must not depend on how many runs are
    // left.
    ranks *= machine.gpus.empty() ? machine.jobs : std::min(machine.jobs, std::ssize(queue_));
    if (!machine.gpus.empty()) ranks = std::min(ranks, std::ssize(machine.gpus));
    threads_ = std::max<Index>(omp_get_num_procs() / std::max<Index>(ranks, 1), 1);
    announce("runs: {}, of which {} to train", runs.size(), queue_.size());
  }

  std::vector<Outcome> run() {
    for (start_what_fits(); !active_.empty();) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      pass_on_stop_signal();
      if (active_.remove_if([this](Active& active) { return has_ended(active); }) > 0)
        start_what_fits();
      show_progress();
    }
    return outcomes_;
  }

 private:
  struct Active {
    std::size_t run;
    Gpus gpus;
    TrainProcess process;
  };

  void start_what_fits() {
    for (auto next = queue_.begin(); next != queue_.end();) {
      if (stop_signal() != 0 || std::ssize(active_) == machine_.jobs) return;
      const std::optional<Gpus> gpus = free_gpus_for(*next);
      if (gpus) start(*next, *gpus);
      next = gpus ? queue_.erase(next) : std::next(next);
    }
  }

  std::optional<Gpus> free_gpus_for(std::size_t run) const {
    Gpus found;
    if (machine_.gpus.empty()) return found;
    for (const std::string& gpu : machine_.gpus) {
      const auto has_it = [&](const Active& other) { return std::ranges::count(other.gpus, gpu); };
      if (!failed_on_[run].contains(gpu) && std::ranges::none_of(active_, has_it))
        found.push_back(gpu);
      if (std::ssize(found) == runs_[run].gpus()) return found;
    }
    return std::nullopt;
  }

  void start(std::size_t run, const Gpus& gpus) {
    std::optional<File> output = claim(runs_[run]);
    // Another sweep may have trained it meanwhile.
    outcomes_[run] = output ? recorded_outcome(runs_[run]) : Outcome::elsewhere;
    if (!output || is_final(outcomes_[run])) return say(run, word_for(outcomes_[run]));
    active_.push_back({run, gpus, TrainProcess(runs_[run], std::move(*output), gpus, threads_)});
    say(run, gpus.empty() ? "started on the CPU"
                          : fmt::format("started on GPU {}", fmt::join(gpus, ",")));
  }

  bool has_ended(Active& active) {
    const std::optional<Outcome> outcome = active.process.outcome();
    if (!outcome) return false;
    const SweepRun& run = runs_[active.run];
    record(run, outcomes_[active.run] = *outcome);
    if (*outcome != Outcome::failed) {
      say(active.run, fmt::format("{} at step {}", word_for(*outcome), last_logged_step(run)));
      return true;
    }
    say(active.run, fmt::format("failed, and {} ends: {}", run.output().string(), last_words(run)));
    // A GPU that is broken or full is always the first to be free, and would use up every run.
    std::set<std::string>& tried = failed_on_[active.run];
    tried.insert(active.gpus.begin(), active.gpus.end());
    if (std::ssize(machine_.gpus) - std::ssize(tried) >= run.gpus()) queue_.push_back(active.run);
    return true;
  }

  // Again and again, since a process that is just starting can miss it.
  void pass_on_stop_signal() {
    if (stop_signal() == 0 || Clock::now() - signalled_at_ < std::chrono::seconds(1)) return;
    signalled_at_ = Clock::now();
    for (const Active& active : active_) active.process.signal(stop_signal());
  }

  void show_progress() {
    constexpr std::size_t kWidest = 79;  // a line that wraps cannot be redrawn
    if (active_.empty() || !line_.due()) return;
    std::string status = fmt::format("{} waiting", queue_.size());
    for (const Active& active : active_) {
      const SweepRun& run = runs_[active.run];
      const std::string more = fmt::format("  run {}: step {}/{}", run.index, last_logged_step(run),
                                           run.settings.run.steps);
      if (status.size() + more.size() <= kWidest) status += more;
    }
    line_.show(status);
  }

  void say(std::size_t run, const std::string& news) {
    line_.say(fmt::format("run {}, {}: {}", runs_[run].index, runs_[run].name(), news));
  }

  const std::vector<SweepRun>& runs_;
  const Machine& machine_;
  Index threads_;
  std::vector<Outcome> outcomes_;
  std::vector<std::set<std::string>> failed_on_;
  std::list<std::size_t> queue_;
  std::list<Active> active_;
  StatusLine line_;
  Clock::time_point signalled_at_;
};

}  // namespace

Machine machine_for(const std::vector<SweepRun>& runs, Index jobs) {
  Machine machine;
  if (!std::ranges::all_of(runs, [](const SweepRun& run) { return needs(run, Backend::cpu); }))
    machine.gpus = gpu_names();
  machine.jobs = jobs > 0 ? jobs : std::max<Index>(std::ssize(machine.gpus), 1);
  for (const SweepRun& run : runs) {
    const bool needs_gpus = run.settings.job.gpus > 0 || needs(run, Backend::cuda);
    require(
        !needs_gpus || run.gpus() <= std::ssize(machine.gpus) || is_final(recorded_outcome(run)),
        "{} needs {} GPU{}, and there are {} that this build can use", run.name(), run.gpus(),
        run.gpus() == 1 ? "" : "s", machine.gpus.size());
  }
  return machine;
}

std::vector<Outcome> train_all(const std::vector<SweepRun>& runs, const Machine& machine) {
  return Scheduler(runs, machine).run();
}

}  // namespace dither
