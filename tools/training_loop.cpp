#include "tools/training_loop.h"

#include <chrono>
#include <csignal>
#include <utility>

#include "data/loader.h"
#include "kernels/core/error.h"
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
      start(step);
      const int signal = stop_signal;
      const bool saving = signal != 0 || checkpoint_due(step);
      if (!finish_steps(saving ? 0 : ahead)) return kDiverged;
      if (saving) save();
      if (signal != 0 && step < settings_.steps) {
        progress_.say(fmt::format("stopped and saved at step {}", step));
        return kSignalled + signal;
      }
    }
    return kSuccess;
  }

 private:
  void start(Index step) {
    try {
      trainer_.send_batch(step, [&](const FlowBatch& batch) {
        loader_.load(step, batch.images, batch.labels);
        draw_times_and_flips(batch, settings_.seed, step);
      });
    } catch (const Error&) {
      // The data is gone, but the steps so far are good.
      if (finish_steps(0) && position_.step > saved_step_) save();
      throw;
    }
    trainer_.start_step();
  }

  bool checkpoint_due(Index step) const {
    return step == settings_.steps || step % settings_.checkpoint_every == 0 ||
           step % RunWriter::kMilestone == 0 || Clock::now() - saved_at_ >= kMostUnsavedTime;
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
        progress_.say(fmt::format("training diverged at step {}: loss {}, gradient norm {}",
                                  position_.step, result.loss, result.gradient_norm));
        return false;
      }
      progress_.update(position_, result.loss);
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
  handle_stop_signals(SIG_DFL);
  return status;
}

}  // namespace dither
