#include <algorithm>

#include "data/source.h"
#include "engine/planner.h"
#include "tools/cli/signals.h"
#include "tools/cluster/job.h"
#include "tools/cluster/team.h"
#include "tools/commands/command.h"
#include "tools/output/data_progress.h"
#include "tools/runs/circumstances.h"
#include "tools/runs/disk_space.h"
#include "tools/runs/training_loop.h"
#include "tools/runs/weights.h"
#include "tools/settings/optimizer_settings.h"

namespace dither {
namespace {

void describe_run(const Trainer& trainer, const RunSettings& settings) {
  const DitConfig& model = settings.model;
  announce("model: {} parameters, width {}, {} layers, {} tokens; a step takes {:.2f} GiB",
           trainer.model().parameters().count(), model.width(), model.layers, model.grid().tokens(),
           gibibytes(trainer.executor().memory_bytes()));
  const OptimizerConfig& optimizer = settings.optimizer;
  announce("optimizer: {}Adam at {} with muP",
           optimizer.muon ? fmt::format("Muon at {}, and ", optimizer.muon_rate_or_default()) : "",
           optimizer.adam_rate);
  for (const WeightStack& stack : trainer.model().parameters().stacks()) {
    const Weight& weight = stack.weights.front();
    announce("  {:<46} {} at {:.3g}", stack.name(), optimizer.by_muon(weight) ? "Muon" : "Adam",
             optimizer.effective_rate(weight));
  }
  OptimizerConfig given = optimizer, defaults;
  const Flags given_flags = optimizer_flags(given), default_flags = optimizer_flags(defaults);
  for (std::size_t i = 0; !optimizer.muon && i < given_flags.size(); ++i) {
    const Flag& flag = given_flags[i];
    if (is_for_muon(flag) && flag.get() != default_flags[i].get()) {
      announce("--{} has no effect without --muon", flag.name);
    }
  }
}

void announce_data(const Data& data) {
  announce("data: {}{}", summary_of(*data.train),
           data.validation ? fmt::format(", and {} held out", data.validation->size()) : "");
  if (!data.warning.empty()) announce("WARNING: {}", data.warning);
  if (!data.validation_problem.empty())
    announce("the held-out split is left out: {}", data.validation_problem);
  if (const std::optional<Survey>& survey = data.train->survey;
      survey && survey->unreadable.count > 0)
    announce("unreadable images, which others replace: {}", survey->unreadable.count);
}

Data open_training_data(RunStart& start) {
  RunSettings& settings = start.settings;
  require(!settings.data.path.empty(), "train needs --data");
  validate(settings.model);
  Data data = open_data(settings.data, progress_observer());
  require_usable(data, settings.data, settings.model.image_size);
  const Index found = data.train->classes();
  Index& classes = settings.model.classes;
  if (start.classes_may_grow) classes = std::max(classes, found);
  require(found <= classes, "{} has {} classes, but --classes is {}", settings.data.path, found,
          classes);
  announce_data(data);
  return data;
}

// The same flags can find other files on another machine.
void require_ranks_agree(const Dataset& dataset, RunStart& start) {
  Flags flags = start.settings.flags();
  std::erase_if(flags, [](const Flag& flag) { return flag.placeholder == "PATH"; });
  team().require_same({summary_of(dataset), start.checkpoint
                                                ? start.checkpoint->path().filename().string()
                                                : "no checkpoint"});
  team().require_same(facts_of(flags));
}

// Lets go of the files, or a pruned checkpoint would keep its disk space until the run ends.
void load_start(RunStart& start, const Trainer& trainer, const Metadata& circumstances) {
  if (const auto checkpoint = std::exchange(start.checkpoint, std::nullopt)) {
    load_checkpoint(*checkpoint, trainer);
    announce("continuing after step {}, from {}", start.position.step, checkpoint->path().string());
    announce_changes(*checkpoint, circumstances);
    return;
  }
  trainer.model().parameters().initialise(trainer.device(), start.settings.seed);
  if (const auto weights = std::exchange(start.initial_weights, std::nullopt)) {
    load_model_to_tune(*weights, trainer.device(), trainer.model());
  }
}

// Everything is checked before the folder changes.
int train_and_export(Trainer& trainer, const Dataset& dataset, const Evaluator& evaluator,
                     RunStart& start, RunWriter& writer) {
  const Index step = start.position.step;
  if (team().first()) require_disk_space(writer.folder(), start.settings, trainer, step);
  const Metadata circumstances = circumstances_of(trainer, dataset);
  load_start(start, trainer, circumstances);
  const std::string config = flags_to_json(start.settings.flags());
  Saver saver(trainer, writer, config, circumstances);

  catch_stop_signals();
  writer.begin(config, step);
  announce("run: {}", writer.folder().root().string());
  RunEvaluation evaluation(evaluator, start.settings, trainer, writer);
  const int status = run_training(trainer, dataset, start, writer, saver, evaluation);
  // The signals stay caught: the same one may still be on its way from a launcher.
  if (status != kSuccess) return status;
  save_model(writer.folder().model(), trainer, config);
  announce("weights: {}", writer.folder().model().string());
  // All is saved, and the same command makes up for an evaluation that is cut short.
  release_stop_signals();
  const int signal = evaluation.complete(start.position);
  return signal == 0 ? kSuccess : kSignalled + signal;
}

class Train final : public Command {
 public:
  Description describe() const override {
    return {"train", "Train a model. The same command again continues the run.",
            "dither train --data imagenet/ --muon --out runs/dit-l", "", true};
  }

  Flags flags() override {
    return Flags{path_flag("out", out_, "The run folder; by default a new one under runs/"),
                 path_flag("checkpoint-dir", out_, "Another name for --out"),
                 path_flag("resume-checkpoint", resume_from_,
                           "Start a new run folder from this checkpoint")} +
           as_given_.flags();
  }

  int run(const FlagValues& given) override {
    require(!given.contains("out") || !given.contains("checkpoint-dir"),
            "--out and --checkpoint-dir are one flag; give only one");
    survive_failed_writes();
    RunWriter writer(out_);
    RunStart start = find_start(writer.folder(), resume_from_, given);
    RunSettings& settings = start.settings;
    const Data data = open_training_data(start);
    require_ranks_agree(*data.train, start);
    const std::unique_ptr<Device> device = open_device(settings.device);
    StepSettings step = settings;
    step.optimizer.schedule.end_by_default_at(settings.steps);
    if (start.checkpoint) recall_circumstances(*start.checkpoint, *device, step);

    // First, so that the trainer sees what memory Inception leaves.
    const Evaluator evaluator(*device, settings.evaluation, settings.device, settings.model,
                              data.validation.get(), settings.data);
    Trainer trainer(*device, step);
    describe_run(trainer, settings);
    return train_and_export(trainer, *data.train, evaluator, start, writer);
  }

 private:
  RunSettings as_given_;
  std::string out_, resume_from_;
};

}  // namespace

std::unique_ptr<Command> train_command() { return std::make_unique<Train>(); }

}  // namespace dither
