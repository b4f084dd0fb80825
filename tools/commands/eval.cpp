#include "tools/cluster/team.h"
#include "tools/commands/command.h"
#include "tools/evaluation/evaluator.h"
#include "tools/evaluation/sample_files.h"
#include "tools/output/data_progress.h"
#include "tools/runs/weights.h"
#include "tools/settings/data_settings.h"

namespace dither {
namespace {

class Eval final : public Command {
 public:
  Description describe() const override {
    return {"eval", "Compute a model's validation loss and FID.",
            "dither eval runs/dit-l --inception inception.safetensors", "weights", true};
  }

  Flags flags() override {
    return Flags{
               path_flag("weights", source_, "A run folder, a checkpoint, or a file of weights"),
               ema_flag(ema_),
               integer_flag("batch-size", batch_size_, 1, kMaxBatch, "Images at once"),
               path_flag("samples", picture_, "Also draw a grid of samples into this .png file")} +
           inherited_flags() + output_.flags() + model_flags(model_) + device_flags(device_);
  }

  int run(const FlagValues& given) override {
    require(picture_.empty() || picture_.ends_with(".png"), "--samples should end in .png");
    const SafetensorsFile file = open_weights(source_);
    adopt_model(file, given, model_flags(model_));
    validate(model_);
    const WeightChoice weights = choose_weights(file, ema_);
    inherit_from(file, given);
    const std::unique_ptr<Dataset> held_out = open_held_out();
    const std::unique_ptr<Device> device = open_device(device_);
    const Evaluator evaluator(*device, settings_, device_, model_, held_out.get(), data_);
    require(evaluator.has_validation() || evaluator.has_fid() || !picture_.empty(),
            "there are no held-out images to evaluate on; give --val-data, or --fid-reference");

    const Dit model(model_, device->backend());
    load_model(file, *device, model, weights.prefix);
    const Index pictured = picture_.empty() ? 0 : default_sample_count(model_);
    const Inference inference(*device, device_, model,
                              std::min(std::max(evaluator.most_images(), pictured), batch_size_));
    Figures figures{{"file", file.path().string()}, {"weights", weights.name}};
    if (is_checkpoint(file)) figures["step"] = stored_position(file).step;
    if (evaluator.has_validation()) {
      figures.update(evaluator.validation_loss(inference));
      announce("val_loss: {:.5g}", figures["val_loss"].get<double>());
      output_.save(figures);
    }
    if (pictured > 0)
      write_samples(inference, settings_.sampler, SampleSet::over_classes(pictured, model_, seed_),
                    picture_);
    if (evaluator.has_fid()) figures.update(evaluator.fid(inference));
    output_.print(figures);
    return kSuccess;
  }

 private:
  Flags inherited_flags() {
    return Flags{
               path_flag("data", data_.path, "Its held-out split is used; by default the run's")} +
           data_flags(data_) + settings_.flags() +
           Flags{integer_flag("seed", seed_, 0, kMaxSeed, "Decides the noise of --samples")};
  }

  void inherit_from(const SafetensorsFile& file, FlagValues given) {
    FlagValues stored = stored_flags(file);
    // These go together. The run's data tells which number each class's name has, if it is at hand.
    const bool moved = stored.contains("data") && !fs::exists(stored["data"]);
    if (given.contains("data") || (moved && given.contains("val-data"))) {
      for (const char* name : {"data", "labels", "val-data"}) stored.erase(name);
    }
    given.merge(stored);
    apply_flags(inherited_flags(), given);
  }

  std::unique_ptr<Dataset> open_held_out() const {
    const bool needed =
        settings_.val_count > 0 || (settings_.wants_fid() && settings_.fid_reference.empty());
    if (!needed || (data_.path.empty() && data_.validation.empty())) return nullptr;
    if (data_.path.empty()) {
      DataSettings alone = data_;
      std::swap(alone.path, alone.validation);
      return open_images(alone, model_.image_size);
    }
    Data data = open_data(data_, progress_observer());
    require_usable(data, data_, model_.image_size);
    require(data.validation_problem.empty(), "the held-out split cannot be used: {}",
            data.validation_problem);
    return std::move(data.validation);
  }

  std::string source_, ema_, picture_;
  Index batch_size_ = kDefaultSampleBatch, seed_ = 0;
  DataSettings data_;
  EvaluationSettings settings_;
  FigureOutput output_;
  DitConfig model_;
  DeviceSettings device_;
};

}  // namespace

std::unique_ptr<Command> eval_command() { return std::make_unique<Eval>(); }

}  // namespace dither
