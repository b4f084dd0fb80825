#include "kernels/core/error.h"
#include "tools/commands/command.h"
#include "tools/trials/agreement.h"
#include "tools/tuning/choose.h"
#include "tools/tuning/worker.h"

namespace dither {
namespace {

// Nothing in it is a multiple of a tile.
constexpr DitConfig kRagged{
    .heads = 3, .head_dim = 64, .layers = 2, .image_size = 49, .patch_size = 7, .classes = 7};
constexpr Index kRaggedImages = 3;

class Check final : public Command {
 public:
  Description describe() const override {
    return {
        "check",
        "Hold every variant of every kernel against the CPU's, at ragged sizes and at a model's.",
        "dither check --only attention"};
  }

  Flags flags() override {
    return Flags{only_flag(only_), batch_size_flag(batch_size_)} + output_.flags() +
           model_flags(model_) + device_flags(device_) +
           Flags{text_flag(kWorkerFlag, trials_, "JSON",
                           "How --kernels auto starts its child processes")};
  }

  int run(const FlagValues&) override {
    if (!trials_.empty()) {
      run_trials(trials_);
      return kSuccess;
    }
    validate(model_);
    const auto suites = {std::pair{"ragged", cases(kRagged, kRaggedImages, only_)},
                         std::pair{"model", cases(model_, batch_size_, only_)}};
    const std::unique_ptr<Device> gpu = open_device(device_);
    require(gpu->backend() == Backend::cuda,
            "check holds a GPU's kernels against the CPU's, so it needs a GPU, or gpusim");
    const std::unique_ptr<Device> cpu = open_cpu();

    Figures figures{{"device", gpu->name()}};
    Index wrong = 0;
    for (const auto& [sizes, suite] : suites) {
      Variations variations(family_at_hand(*gpu, device_), device_.forced_family());
      for (const Case& one : suite) {
        try {
          for (const Figures& result :
               agreement(*gpu, *cpu, one, variations.of(*gpu, one.recipe))) {
            wrong += result["verdict"] == "ok" ? 0 : 1;
            figures["cases"].push_back({{"sizes", sizes}});
            figures["cases"].back().update(result);
          }
        } catch (const Error& error) {
          output_.print(figures);
          fail("{} at the {} sizes: {}", one.name, sizes, error.what());
        }
        output_.save(figures);
      }
    }
    figures["wrong"] = wrong;
    output_.print(figures);
    return wrong == 0 ? kSuccess : kFailure;
  }

 private:
  std::string only_, trials_;
  Index batch_size_ = StepSettings().batch_size;
  FigureOutput output_;
  DitConfig model_;
  DeviceSettings device_;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<Check>(); }

}  // namespace dither
