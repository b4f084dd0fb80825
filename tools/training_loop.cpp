#include "tools/training_loop.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <utility>

#include "data/loader.h"
#include "kernels/core/error.h"
#include "tools/cluster/team.h"
#include "tools/commands/command.h"
#include "tools/progress.h"

namespace dither {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kMostUnsavedTime = std::chrono::minutes(30);

volatile std::sig_atomic_t stop_signal = 0;

// A second Ctrl-C ends the process at once.
void handle_stop_signals(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0));
    sigaction(signal, &action, nullptr);
  }
}

// The host loads one step's batch while the device runs the step before.
class TrainingLoop {
 public:
  TrainingLoop(Trainer& trainer, const Dataset& dataset, const RunSettings& settings,
               RunWriter& writer, TrainingPosition start)
      : trainer_(trainer),
        settings_(settings),
        writer_(writer),
        position_(start),
        progress_(start, settings.steps, settings.batch_size),
        loader_(dataset, settings.model.image_size, settings.seed,
                [this](const std::string& warning) { progress_.say(warning); }) {}

  int run() {
    // The CPU has finished a step by the time it has started it.
    const Index ahead = trainer_.device().backend() == Backend::cpu ? 0 : 1;
    for (Index step = position_.step + 1; step <= settings_.steps; ++step) {
      const News news = load_and_agree(step);
      trainer_.start_step();
      const bool saving = news.signal != 0 || news.overdue || checkpoint_due(step);
      if (!finish_steps(saving ? 0 : ahead)) return kDiverged;
      if (saving) save();
      if (news.signal != 0 && step < settings_.steps) {
        say_once(fmt::format("stopped and saved at step {}", step));
        return kSignalled + news.signal;
      }
    }
    return kSuccess;
  }

 private:
  struct News {
    int signal = 0;
    bool overdue = false;  // for a checkpoint
    bool stuck = false;
  };

  // What one rank knows, all act on. They confer while the GPUs are busy with the step before.
  News load_and_agree(Index step) {
    const std::string problem = load(step);
    News all;
    for (const News& own : team().share_value(
             News{stop_signal, Clock::now() - saved_at_ >= kMostUnsavedTime, !problem.empty()})) {
      all = {std::max(all.signal, own.signal), all.overdue || own.overdue, all.stuck || own.stuck};
    }
    if (!all.stuck) return all;
    // The data is gone, but the steps so far are good.
    if (finish_steps(0) && position_.step > saved_step_) save();
    fail("{}", std::ranges::max(team().share(problem), {}, &std::string::size));
  }

  // Returns what went wrong, if anything.
  std::string load(Index step) {
    try {
      trainer_.send_batch(step, [&](const FlowBatch& batch) {
        loader_.load((step - 1) * settings_.batch_size + batch.first, batch.images, batch.labels);
        draw_times_and_flips(batch, settings_.seed, step);
      });
      return "";
    } catch (const Error& error) {
      return team().ranks().count == 1
                 ? error.what()
                 : fmt::format("rank {} has no batch: {}", team().ranks().rank, error.what());
    }
  }

  bool checkpoint_due(Index step) const {
    return step == settings_.steps || step % settings_.checkpoint_every == 0 ||
           step % RunWriter::kMilestone == 0;
  }

  void say_once(const std::string& message) {
    if (team().first()) progress_.say(message);
  }

  // Logs steps until `leaving` are pending. False if one has diverged.
  bool finish_steps(Index leaving) {
    while (trainer_.pending_steps() > leaving) {
      const StepResult result = trainer_.finish_step();
      const Clock::time_point before = std::exchange(timed_until_, Clock::now());
      position_.train_seconds += std::chrono::duration<double>(timed_until_ - before).count();
      ++position_.step;
      writer_.log(position_, result);
      if (!std::isfinite(result.loss) || !std::isfinite(result.gradient_norm)) {
        say_once(fmt::format("training diverged at step {}: loss {}, gradient norm {}",
                             position_.step, result.loss, result.gradient_norm));
        return false;
      }
      if (team().first()) progress_.update(position_, result.loss);
    }
    return true;
  }

  void save() {
    writer_.save(trainer_, position_);
    saved_step_ = position_.step;
    saved_at_ = timed_until_ = Clock::now();  // saving is not training time
  }

  Trainer& trainer_;
  const RunSettings& settings_;
  RunWriter& writer_;
  TrainingPosition position_;
  Index saved_step_ = position_.step;
  Progress progress_;
  Loader loader_;
  Clock::time_point timed_until_ = Clock::now();
  Clock::time_point saved_at_ = Clock::now();
};

}  // namespace

int run_training(Trainer& trainer, const Dataset& dataset, const RunSettings& settings,
                 RunWriter& writer, TrainingPosition start) {
  handle_stop_signals([](int signal) { stop_signal = signal; });
  const int status = TrainingLoop(trainer, dataset, settings, writer, start).run();
  // After a stop, the same signal may still be on its way from a launcher.
  if (status == kSuccess) handle_stop_signals(SIG_DFL);
  return status;
}

}  // namespace dither
