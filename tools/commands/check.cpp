#include <fmt/format.h>

#include <set>

#include "kernels/core/error.h"
#include "tools/commands/command.h"
#include "tools/figures.h"
#include "tools/measure/cases.h"
#include "tools/measure/row_error.h"
#include "tools/settings.h"

namespace dither {
namespace {

// Nothing in it is a multiple of a tile.
constexpr DitConfig kRagged{
    .heads = 3, .head_dim = 64, .layers = 2, .image_size = 49, .patch_size = 7, .classes = 7};
constexpr Index kRaggedImages = 3;

std::string variants_of(const Trial& trial) {
  std::set<std::string> variants;
  for (const Launch& launch : trial.launches()) variants.insert(launch.variant);
  return fmt::format("{}", fmt::join(variants, "+"));
}

// The result that is nearest to its limit, or furthest past it.
Figures compare(Device& gpu, Device& cpu, const Case& one) {
  const Trial tried(gpu, one.recipe);
  tried.executor().run();
  const Trial reference(cpu, one.recipe);
  reference.executor().run();

  Figures worst;
  double most = -1;
  for (std::size_t i = 0; i < tried.results().size(); ++i) {
    const auto& [name, tensor, limit] = tried.results()[i];
    const double error = worst_row_error(
        tried.values(tensor), reference.values(reference.results().at(i).tensor), tensor.cols);
    if (error / limit <= most) continue;
    most = error / limit;
    worst = {{"case", one.name},     {"variant", variants_of(tried)},
             {"worst_result", name}, {"error", error},
             {"limit", limit},       {"verdict", error <= limit ? "ok" : "WRONG"}};
  }
  return worst;
}

class Check final : public Command {
 public:
  Description describe() const override {
    return {"check", "Hold every CUDA kernel against the CPU's, at ragged sizes and at a model's.",
            "dither check --only attention"};
  }

  Flags flags() override {
    return Flags{only_flag(only_), batch_size_flag(batch_size_)} + output_.flags() +
           model_flags(model_) + device_flags(device_);
  }

  int run(const FlagValues&) override {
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
      for (const Case& one : suite) {
        Figures row{{"sizes", sizes}};
        try {
          row.update(compare(*gpu, *cpu, one));
        } catch (const Error& error) {
          output_.print(figures);
          fail("{} at the {} sizes: {}", one.name, sizes, error.what());
        }
        wrong += row["verdict"] == "ok" ? 0 : 1;
        figures["cases"].push_back(row);
        output_.save(figures);
      }
    }
    figures["wrong"] = wrong;
    output_.print(figures);
    return wrong == 0 ? kSuccess : kFailure;
  }

 private:
  std::string only_;
  Index batch_size_ = StepSettings().batch_size;
  FigureOutput output_;
  DitConfig model_;
  DeviceSettings device_;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<Check>(); }

}  // namespace dither
