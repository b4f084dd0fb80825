#include "tools/runs/training_loop.h"

#include <algorithm>
#include <utility>

#include "data/loader.h"
#include "kernels/core/error.h"
#include "tools/cli/clock.h"
#include "tools/cli/exit_code.h"
#include "tools/cli/signals.h"
#include "tools/cluster/team.h"
#include "tools/runs/data_wait.h"
#include "tools/runs/progress.h"

namespace dither {
namespace {

// The host loads one step's batch while the device runs the step before.
class TrainingLoop {
 public:
  TrainingLoop(Trainer& trainer, const Dataset& dataset, RunStart& start, RunWriter& writer,
               Saver& saver, RunEvaluation& evaluation)
      : trainer_(trainer),
        settings_(start.settings),
        writer_(writer),
        saver_(saver),
        evaluation_(evaluation),
        position_(start.position),
        progress_(position_, settings_.steps, settings_.batch_size),
        loader_(dataset, settings_.model.image_size, settings_.seed,
                [this](const std::string& warning) { progress_.say(warning); },
                // On the CPU, the step needs the cores that would read ahead.
                {.stride = on_cpu() ? 0 : settings_.batch_size,
                 .max_unreadable = settings_.data.max_unreadable}),
        data_wait_(trainer.device()) {}

  int run(bool save_first) {
    // A branch must not depend on a checkpoint that its parent is about to prune.
    if (save_first && !(start_save() && finish_save())) return kDiverged;
    // An earlier process may have been stopped within this step's evaluation.
    int status = position_.step > 0 && !save_first ? evaluate_if_due(position_.step) : kSuccess;
    if (status == kSuccess) status = train();
    if (loader_.unreadable() > 0)
      progress_.say(fmt::format("unreadable images that were replaced: {}", loader_.unreadable()));
    if (!finish_save()) return kDiverged;
    if (status > kSignalled) say_once(fmt::format("stopped and saved at step {}", position_.step));
    return status;
  }

 private:
  struct News {
    int signal = 0;
    bool overdue = false;  // for a checkpoint
    bool written = false;  // the last one
    bool stuck = false;
  };

  bool on_cpu() const { return trainer_.device().backend() == Backend::cpu; }

  int train() {
    // The CPU has finished a step by the time it has started it.
    const Index ahead = on_cpu() ? 0 : 1;
    for (Index step = position_.step + 1; step <= settings_.steps; ++step) {
      const Clock::time_point asked = Clock::now();
      const News news = load_and_agree(step);
      data_wait_.begin_step(seconds_since(asked));
      trainer_.start_step();
      data_wait_.end_step();
      const bool saving = news.signal != 0 || news.overdue || settings_.checkpoint_due(step);
      if (!finish_steps(saving || settings_.evaluation_due(step) ? 0 : ahead)) return kDiverged;
      if (news.written && !finish_save()) return kDiverged;
      if (saving && !start_save()) return kDiverged;
      if (news.signal != 0 && step < settings_.steps) return kSignalled + news.signal;
      if (const int status = evaluate_if_due(step); status != kSuccess) return status;
    }
    return kSuccess;
  }

  int evaluate_if_due(Index step) {
    if (step == settings_.steps || !settings_.evaluation_due(step)) return kSuccess;
    if (settings_.fid_due(step) && !finish_save()) return kDiverged;
    say_once(fmt::format("evaluating step {}", step));
    if (const int signal = evaluation_.complete(position_); signal != 0)
      return step == saved_step_ || start_save() ? kSignalled + signal : kDiverged;
    trainer_.prepare_steps();
    timed_until_ = Clock::now();
    return kSuccess;
  }

  // What one rank knows, all act on. They confer while the GPUs are busy with the step before.
  News load_and_agree(Index step) {
    const std::string problem = load(step);
    const bool overdue = seconds_since(saved_at_) >= 60 * settings_.checkpoint_minutes;
    News all;
    for (const News& own :
         team().share_value(News{stop_signal(), overdue, saver_.written(), !problem.empty()})) {
      all = {std::max(all.signal, own.signal), all.overdue || own.overdue,
             all.written || own.written, all.stuck || own.stuck};
    }
    if (!all.stuck) return all;
    // The data is gone, but the steps so far are good.
    if (finish_steps(0) && position_.step > saved_step_) start_save();
    finish_save();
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
    } catch (const std::exception& error) {
      return team().ranks().count == 1
                 ? error.what()
                 : fmt::format("rank {} has no batch: {}", team().ranks().rank, error.what());
    }
  }

  void say_once(const std::string& message) {
    if (team().first()) progress_.say(message);
  }

  // Logs steps until `leaving` are pending. False if one has diverged.
  bool finish_steps(Index leaving) {
    while (trainer_.pending_steps() > leaving) {
      const StepResult result = trainer_.finish_step();
      const Clock::time_point before = std::exchange(timed_until_, Clock::now());
      position_.train_seconds += Seconds(timed_until_ - before).count();
      ++position_.step;
      const double waited = data_wait_.collect();
      LogFigures figures{{"loss", result.loss},
                         {"grad_norm", result.gradient_norm},
                         {"data_wait_seconds", static_cast<float>(waited)}};
      for (const auto& [name, norm] : result.update_norms)
        figures.emplace_back("update_norm." + name, norm);
      writer_.log(position_, figures);
      if (!std::isfinite(result.loss) || !std::isfinite(result.gradient_norm)) {
        say_once(fmt::format("training diverged at step {}: loss {}, gradient norm {}",
                             position_.step, result.loss, result.gradient_norm));
        return false;
      }
      if (team().first()) progress_.update(position_, result.loss, waited);
    }
    return true;
  }

  // False if the one before was not finite.
  bool start_save() {
    if (!finish_save()) return false;
    saved_step_ = position_.step;
    saved_at_ = Clock::now();
    saver_.start(position_);
    timed_until_ = Clock::now();  // the pause is not training time
    return true;
  }

  // Waits for the save that is under way, if any. False if it was not finite.
  bool finish_save() {
    if (!saver_.pending()) return true;
    const Saver::Outcome saved = saver_.finish();
    say_once(
        saved.not_finite.empty()
            ? fmt::format("checkpoint: step {}, with a pause of {:.2f} s, written in {:.1f} s",
                          saved.step, saved.paused_seconds, saved.writing_seconds)
            : fmt::format("training diverged at step {}: {} is not finite, so nothing was saved",
                          saved.step, saved.not_finite));
    return saved.not_finite.empty();
  }

  Trainer& trainer_;
  const RunSettings& settings_;
  RunWriter& writer_;
  Saver& saver_;
  RunEvaluation& evaluation_;
  TrainingPosition& position_;
  Index saved_step_ = position_.step;
  Progress progress_;
  Loader loader_;
  DataWait data_wait_;
  Clock::time_point timed_until_ = Clock::now();
  Clock::time_point saved_at_ = Clock::now();
};

}  // namespace

int run_training(Trainer& trainer, const Dataset& dataset, RunStart& start, RunWriter& writer,
                 Saver& saver, RunEvaluation& evaluation) {
  return TrainingLoop(trainer, dataset, start, writer, saver, evaluation).run(start.branches);
}

}  // namespace dither
