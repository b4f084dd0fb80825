#include "kernels/core/error.h"
#include "tools/cluster/team.h"
#include "tools/commands/command.h"
#include "tools/evaluation/dealing.h"
#include "tools/evaluation/sample_files.h"
#include "tools/runs/weights.h"

namespace dither {
namespace {

class Sample final : public Command {
 public:
  Description describe() const override {
    return {"sample", "Draw images from a model.",
            "dither sample runs/dit-l --count 16 --out grid.png", "weights", true};
  }

  Flags flags() override {
    return Flags{path_flag("weights", source_, "A run folder, a checkpoint, or a file of weights"),
                 path_flag("out", out_, "A .png grid, an .npz file, or a folder for single images"),
                 integer_flag("count", count_, 1, kMostSamples,
                              "Samples; by default up to 64, or 50,000 in an .npz file"),
                 list_flag("class", classes_, 0, kMaxSeed,
                           "Cycle through these, and not through all"),
                 seed_flag(seed_),
                 list_flag("seeds", seeds_, 0, kMaxSeed, "Draw the samples once for each of these"),
                 ema_flag(ema_),
                 integer_flag("batch-size", batch_size_, 1, kMaxBatch, "Samples at once")} +
           sampler_.flags() + model_flags(model_) + device_flags(device_);
  }

  int run(const FlagValues& given) override {
    require(!out_.empty(), "sample needs --out");
    const SafetensorsFile file = open_weights(source_);
    adopt_model(file, given, model_flags(model_));
    validate(model_);
    sampler_.validate(model_);
    for (const Index label : classes_) model_.require_label(label);
    const WeightChoice weights = choose_weights(file, ema_);
    const SampleSet set = seeds_.empty() ? for_one_seed() : for_one_seed().for_seeds(seeds_);

    const std::unique_ptr<Device> device = open_device(device_);
    const Dit model(model_, device->backend());
    load_model(file, *device, model, weights.prefix);
    write_samples({*device, device_, model, even_batch(set.count, batch_size_)}, sampler_, set,
                  out_);
    announce("samples: {}", out_);
    return kSuccess;
  }

 private:
  SampleSet for_one_seed() const {
    const Index count = count_ > 0 ? count_ : default_count();
    return classes_.empty() ? SampleSet::over_classes(count, model_, seed_)
                            : SampleSet::of_classes(count, classes_, seed_);
  }

  Index default_count() const {
    if (fs::path(out_).extension() == ".npz") return kFidSamples;
    if (classes_.empty()) return default_sample_count(model_, seeds_.empty() ? 64 : 16);
    const Index rows = seeds_.empty() ? default_sample_count(model_) / std::ssize(classes_) : 1;
    return std::max<Index>(rows, 1) * std::ssize(classes_);
  }

  std::string source_, out_, ema_;
  Index count_ = 0, seed_ = 0, batch_size_ = kDefaultSampleBatch;
  std::vector<Index> classes_, seeds_;
  SamplerSettings sampler_;
  DitConfig model_;
  DeviceSettings device_;
};

}  // namespace

std::unique_ptr<Command> sample_command() { return std::make_unique<Sample>(); }

}  // namespace dither
