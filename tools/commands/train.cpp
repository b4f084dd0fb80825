#include <algorithm>
#include <optional>

#include "engine/planner.h"
#include "kernels/core/error.h"
#include "tools/cluster/job.h"
#include "tools/cluster/team.h"
#include "tools/commands/command.h"
#include "tools/samples.h"
#include "tools/training_loop.h"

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
  if (optimizer.muon_rate && !optimizer.muon) {
    announce("--muon-lr has no effect without --muon");
  }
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
           settings_.flags();
  }

  int run(const FlagValues& given) override {
    require(!given.contains("out") || !given.contains("checkpoint-dir"),
            "--out and --checkpoint-dir are one flag; give only one");
    const std::optional<fs::path> start = find_checkpoint();
    FlagValues changes = given;
    if (given.contains("data")) changes["data"] = fs::weakly_canonical(settings_.data).string();
    std::optional<SafetensorsFile> checkpoint;
    if (start) {
      settings_ = continued(stored_flags(checkpoint.emplace(*start)), changes, *start);
    } else if (const RunFolder old(out_); !out_.empty() && old.has_logged_steps()) {
      // It never saved, so it starts again; but as the same run, not as another over its log.
      settings_ = continued(flags_from_json(read_file(old.config()), old.config()), changes, out_);
    }
    const std::unique_ptr<Dataset> dataset = open_data();
    require_ranks_agree(*dataset, start);
    const std::unique_ptr<Device> device = open_device(settings_.device);
    if (checkpoint) settings_.earlier_micro_batch = stored_micro_batch(*checkpoint, *device);

    auto trainer = std::make_unique<Trainer>(*device, settings_);
    describe_run(*trainer, settings_);
    TrainingPosition position;
    if (checkpoint) {
      position = load_checkpoint(*checkpoint, *trainer);
      require(position.step <= settings_.steps, "{} is already past --steps {}", start->string(),
              settings_.steps);
      announce("continuing after step {}, from {}", position.step, start->string());
    } else {
      trainer->model().parameters().initialise(*device, settings_.seed);
    }

    const RunFolder folder(out_.empty() && team().first() ? fresh_run_folder() : fs::path(out_));
    RunWriter writer(folder);
    require(!team().first() || folder.newest_checkpoint().value_or("") == own_checkpoint_,
            "another process has trained in {} meanwhile", folder.root().string());
    const std::string config = flags_to_json(settings_.flags());
    writer.begin(config, position.step);
    announce("run: {}", folder.root().string());

    const int status = run_training(*trainer, *dataset, settings_, writer, position);
    if (status != kSuccess) return status;
    save_model(folder.model(), *trainer, config);
    const Index micro_batch = trainer->micro_batch();
    const Tensor averages = trainer->optimizer().averages();
    trainer.reset();  // sampling gets its memory
    preview(*device, averages, folder, micro_batch);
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
    announce("data: {} images in {} classes", dataset->size(), dataset->classes());
    return dataset;
  }

  // The same flags can find other files on another machine.
  void require_ranks_agree(const Dataset& dataset, const std::optional<fs::path>& start) {
    Flags flags = settings_.flags();
    std::erase_if(flags, [](const Flag& flag) { return flag.name == "data"; });
    team().require_same({fmt::format("{} images in {} classes", dataset.size(), dataset.classes()),
                         start ? start->filename().string() : "no checkpoint"});
    team().require_same(facts_of(flags));
  }

  // No more samples than a batch has images, so they cost what a few steps do.
  void preview(Device& device, const Tensor& averages, const RunFolder& folder,
               Index batch_size) const {
    const Dit model(settings_.model, device.backend(), device.ranks());
    model.parameters().assign(device, averages);
    const SampleSettings samples{
        .count = default_sample_count(settings_.model, std::min<Index>(settings_.batch_size, 64)),
        .batch_size = batch_size,
        .steps = settings_.sample_steps,
        .seed = settings_.seed};
    const fs::path picture = folder.samples(settings_.steps);
    write_samples(device, model, samples, settings_.device.executor, picture);
    announce("weights: {}\nsamples: {}", folder.model().string(), picture.string());
  }

  RunSettings settings_;
  std::string out_, resume_from_;
  fs::path own_checkpoint_;
};

}  // namespace

std::unique_ptr<Command> train_command() { return std::make_unique<Train>(); }

}  // namespace dither
