#include <chrono>
#include <csignal>
#include <utility>

#include "data/loader.h"
#include "engine/planner.h"
#include "kernels/core/error.h"
#include "tools/commands/command.h"
#include "tools/progress.h"
#include "tools/run_folder.h"
#include "tools/samples.h"

namespace dither {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kMostUnsavedTime = std::chrono::minutes(30);

volatile std::sig_atomic_t stop_signal = 0;

// The first signal asks for a checkpoint. A second Ctrl-C ends the process at once.
void catch_stop_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) {
    struct sigaction action {};
    action.sa_handler = [](int number) { stop_signal = number; };
    action.sa_flags = static_cast<int>(SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0));
    sigaction(signal, &action, nullptr);
  }
}

// What config.json holds.
struct RunSettings : StepSettings {
  RunSettings() { model.classes = 0; }  // until the data has been counted

  std::string data;
  Index steps = 200'000;
  Index checkpoint_every = RunWriter::kMilestone;
  Index sample_steps = kDefaultSampleSteps;

  Flags flags() {
    return Flags{path_flag("data", data, "Class folders, a flat folder of images, or IDX files"),
                 integer_flag("steps", steps, 1, kMaxSteps, "The step at which training ends")} +
           step_flags(*this) +
           Flags{integer_flag("checkpoint-every", checkpoint_every, 1, kMaxSteps,
                              "Steps between checkpoints; one is also saved every 30 minutes"),
                 sample_steps_flag(sample_steps)};
  }

  // What a checkpoint's tensors, and its place in the order of the images, depend on.
  bool is_fixed(const std::string& name) {
    for (const Flag& flag : model_flags(model)) {
      if (flag.name == name) return true;
    }
    return name == "muon" || name == "batch-size" || name == "seed";
  }
};

// The settings of a run that goes on: the stored ones, but for those that are given anew.
RunSettings continued(const FlagValues& stored, const FlagValues& given, const fs::path& source) {
  RunSettings settings;
  apply_flags(settings.flags(), stored);
  for (const Flag& flag : settings.flags()) {
    const std::string before = flag.get();
    apply_flags({flag}, given);
    const std::string after = flag.get();
    if (after == before) continue;
    require(
        !settings.is_fixed(flag.name),
        "{} was trained with --{} {}, which cannot become {}; for a new run, choose another --out",
        source.string(), flag.name, before, after);
    fmt::print(stderr, "--{} changes from {} to {}\n", flag.name,
               before.empty() ? "its default" : before, after);
  }
  return settings;
}

void describe_run(const Trainer& trainer, const RunSettings& settings) {
  const DitConfig& model = settings.model;
  fmt::print(stderr,
             "model: {} parameters, width {}, {} layers, {} tokens; a step takes {:.2f} GiB\n",
             trainer.model().parameters().count(), model.width(), model.layers,
             model.grid().tokens(), gibibytes(trainer.executor().memory_bytes()));
  const OptimizerConfig& optimizer = settings.optimizer;
  fmt::print(
      stderr, "optimizer: {}Adam at {} with muP\n",
      optimizer.muon ? fmt::format("Muon at {}, and ", optimizer.muon_rate_or_default()) : "",
      optimizer.adam_rate);
  if (optimizer.muon_rate && !optimizer.muon) {
    fmt::print(stderr, "--muon-lr has no effect without --muon\n");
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
    for (Index step = position_.step + 1; step <= settings_.steps; ++step) {
      start(step);
      const int signal = stop_signal;
      const bool saving = signal != 0 || checkpoint_due(step);
      if (!finish_steps(saving ? 0 : 1)) return kDiverged;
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
      if (trainer_.pending_steps() > 0 && finish_steps(0)) save();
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
    saved_at_ = timed_until_ = Clock::now();  // saving is not training time
  }

  Trainer& trainer_;
  const RunSettings& settings_;
  RunWriter& writer_;
  TrainingPosition position_;
  Progress progress_;
  Loader loader_;
  Clock::time_point timed_until_ = Clock::now();
  Clock::time_point saved_at_ = Clock::now();
};

class Train final : public Command {
 public:
  Description describe() const override {
    return {"train", "Train a model. The same command again continues the run.",
            "dither train --data imagenet/ --muon --out runs/dit-l"};
  }

  Flags flags() override {
    return Flags{path_flag("out", out_, "The run folder; by default a new one under runs/"),
                 path_flag("checkpoint-dir", out_, "Another name for --out"),
                 path_flag("resume-checkpoint", resume_from_,
                           "Start a new run folder from this checkpoint")} +
           settings_.flags();
  }

  int run(const FlagValues& given) override {
    const std::optional<fs::path> start = find_checkpoint();
    std::optional<SafetensorsFile> checkpoint;
    if (start) {
      FlagValues changes = given;
      if (given.contains("data")) changes["data"] = fs::weakly_canonical(settings_.data).string();
      settings_ = continued(stored_flags(checkpoint.emplace(*start)), changes, *start);
    }
    const std::unique_ptr<Dataset> dataset = open_data();
    const std::unique_ptr<Device> device = open_device(settings_.device);

    auto trainer = std::make_unique<Trainer>(*device, settings_);
    describe_run(*trainer, settings_);
    TrainingPosition position;
    if (checkpoint) {
      position = load_checkpoint(*checkpoint, *trainer);
      require(position.step <= settings_.steps, "{} is already past --steps {}", start->string(),
              settings_.steps);
      fmt::print(stderr, "continuing after step {}\n", position.step);
    } else {
      trainer->model().parameters().initialise(*device, settings_.seed);
    }

    const RunFolder folder(out_.empty() ? fresh_run_folder() : fs::path(out_));
    RunWriter writer(folder);
    require(folder.newest_checkpoint().value_or("") == own_checkpoint_,
            "another process has trained in {} meanwhile", folder.root().string());
    const std::string config = flags_to_json(settings_.flags());
    writer.begin(config, position.step);
    fmt::print(stderr, "run: {}\n", folder.root().string());

    catch_stop_signals();
    const int status = TrainingLoop(*trainer, *dataset, settings_, writer, position).run();
    if (status != kSuccess) return status;
    save_model(folder.model(), *trainer, config);
    trainer.reset();  // sampling gets its memory
    preview(*device, folder);
    return kSuccess;
  }

 private:
  // The folder's own checkpoints come first, so that the same command goes on rather than back.
  std::optional<fs::path> find_checkpoint() {
    if (!out_.empty()) own_checkpoint_ = RunFolder(out_).newest_checkpoint().value_or("");
    if (!own_checkpoint_.empty()) return own_checkpoint_;
    if (!resume_from_.empty()) return resume_from_;
    return std::nullopt;
  }

  std::unique_ptr<Dataset> open_data() {
    require(!settings_.data.empty(), "train needs --data");
    validate(settings_.model);
    std::unique_ptr<Dataset> dataset = open_dataset(settings_.data);
    settings_.data = fs::weakly_canonical(settings_.data).string();
    Index& classes = settings_.model.classes;
    if (classes == 0) classes = dataset->classes();
    require(dataset->classes() <= classes, "{} has {} classes, but --classes is {}", settings_.data,
            dataset->classes(), classes);
    fmt::print(stderr, "data: {} images in {} classes\n", dataset->size(), dataset->classes());
    return dataset;
  }

  // No more samples than a batch has images, so they cost what a few steps do.
  void preview(Device& device, const RunFolder& folder) const {
    const Dit model(settings_.model, device.backend());
    load_model(SafetensorsFile(folder.model()), device, model);
    const SampleSettings samples{
        .count = default_sample_count(settings_.model, std::min<Index>(settings_.batch_size, 64)),
        .batch_size = settings_.images_at_once(),
        .steps = settings_.sample_steps,
        .seed = settings_.seed};
    const fs::path picture = folder.samples(settings_.steps);
    write_samples(device, model, samples, settings_.device.executor, picture);
    fmt::print(stderr, "weights: {}\nsamples: {}\n", folder.model().string(), picture.string());
  }

  RunSettings settings_;
  std::string out_, resume_from_;
  fs::path own_checkpoint_;
};

}  // namespace

std::unique_ptr<Command> train_command() { return std::make_unique<Train>(); }

}  // namespace dither
