#include "kernels/core/error.h"
#include "tools/cluster/team.h"
#include "tools/commands/command.h"
#include "tools/samples.h"
#include "tools/weights.h"

namespace dither {
namespace {

class Sample final : public Command {
 public:
  Description describe() const override {
    return {"sample", "Draw images from a model's averaged weights.",
            "dither sample runs/dit-l --count 16 --out grid.png", "weights", true};
  }

  Flags flags() override {
    return Flags{path_flag("weights", source_, "A run folder, a checkpoint, or a file of weights"),
                 path_flag("out", out_, "A .png file for a grid, or a folder for single images"),
                 integer_flag("count", samples_.count, 1, 100'000'000,
                              "Samples; by default up to 64"),
                 integer_flag("batch-size", samples_.batch_size, 1, kMaxBatch, "Samples at once"),
                 sample_steps_flag(samples_.steps),
                 seed_flag(samples_.seed)} +
           model_flags(model_) + device_flags(device_);
  }

  int run(const FlagValues& given) override {
    require(!out_.empty(), "sample needs --out");
    const SafetensorsFile file = open_weights(source_);
    adopt_model(file, given, model_flags(model_));
    validate(model_);

    const std::unique_ptr<Device> device = open_device(device_);
    const Dit model(model_, device->backend());
    load_model(file, *device, model);
    write_samples(*device, model, samples_, device_.executor, out_);
    announce("samples: {}", out_);
    return kSuccess;
  }

 private:
  std::string source_, out_;
  SampleSettings samples_;
  DitConfig model_;
  DeviceSettings device_;
};

}  // namespace

std::unique_ptr<Command> sample_command() { return std::make_unique<Sample>(); }

}  // namespace dither
