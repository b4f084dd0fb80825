#include <set>

#include "tools/commands/command.h"
#include "tools/measure/bench.h"
#include "tools/measure/tally.h"
#include "tools/measure/yardstick.h"
#include "tools/trials/cases.h"
#include "tools/tuning/choose.h"

namespace dither {
namespace {

class BenchKernels final : public Command {
 public:
  Description describe() const override {
    return {"bench kernels", "Time each kernel by itself, beside its floor and NVIDIA's libraries.",
            "dither bench kernels --only attention"};
  }

  Flags flags() override {
    return Flags{only_flag(only_), batch_size_flag(batch_size_), repeats_flag(repeats_)} +
           output_.flags() + model_flags(model_) + device_flags(settings_);
  }

  int run(const FlagValues&) override {
    validate(model_);
    const std::vector<Case> chosen = cases(model_, batch_size_, only_);
    const std::unique_ptr<Device> device = open_device(settings_);
    const Roofline ceilings = measure_ceilings(*device);
    Figures figures = describe_device(*device, ceilings);
    Variations variations(family_at_hand(*device, settings_), settings_.forced_family());
    for (const Case& one : chosen) {
      std::set<std::string> seen;
      for (const Variation& variation : variations.of(*device, one.recipe)) {
        const double ms =
            add_rows(figures["kernels"], *device, ceilings, one, variation.kernels, seen);
        figures["cases"].push_back({{"case", one.name}, {"variant", variation.name}, {"ms", ms}});
        output_.save(figures);
      }
    }
    output_.print(figures);
    return kSuccess;
  }

 private:
  // One for each kind of launch that is not yet `seen`. Returns the time of all launches.
  double add_rows(Figures& rows, Device& device, const Roofline& ceilings, const Case& one,
                  const KernelChoices& kernels, std::set<std::string>& seen) const {
    const Trials trials = rotation(device, one.recipe, kernels);
    warn_if_slow(device, trials[0]->executor().program(), kWarmUps + repeats_);
    const auto copies = static_cast<double>(trials.size());
    const std::vector<Timings> timings = time_launches(device, trials, repeats_);
    const std::map<std::string, double> cudnn =
        one.name == "attention" ? time_cudnn_attention(device, trials, model_.head_dim, repeats_)
                                : std::map<std::string, double>{};

    double total = 0;
    for (std::size_t i = 0; i < timings.size(); ++i) {
      const Launch& launch = trials[0]->launches()[i];
      const std::string shapes = shapes_of(launch);
      const double ms = timings[i].median() / copies;
      total += ms;
      if (!seen.insert(launch.name + shapes + launch.section + launch.scope.variant).second)
        continue;
      Figures row{{"case", one.name}, {"name", launch.name}, {"variant", launch.scope.variant}};
      row.update(describe_time(launch, timings[i], copies, ceilings));
      row.update(
          {{"cudnn_ms", cudnn.contains(launch.name) ? Figures(cudnn.at(launch.name)) : Figures()},
           {"shapes", shapes}});
      rows.push_back(row);
    }
    return total;
  }

  std::string only_;
  Index batch_size_ = StepSettings().batch_size;
  Index repeats_ = 20;
  FigureOutput output_;
  DitConfig model_;
  DeviceSettings settings_;
};

}  // namespace

std::unique_ptr<Command> bench_kernels_command() { return std::make_unique<BenchKernels>(); }

}  // namespace dither
