#include "tools/cluster/team.h"
#include "tools/commands/command.h"
#include "tools/measure/profile.h"
#include "tools/measure/steps.h"
#include "tools/measure/tally.h"

namespace dither {
namespace {

class BenchStep final : public Command {
 public:
  Description describe() const override {
    return {"bench step", "Time a training step, and each launch in it.",
            "dither bench step --heads 2 --muon --trace step.json", "", true};
  }

  Flags flags() override {
    return Flags{repeats_flag(repeats_), trace_flag(trace_)} + output_.flags() +
           step_flags(settings_);
  }

  int run(const FlagValues&) override {
    validate(settings_.model);
    const std::unique_ptr<Device> device = open_device(settings_.device);
    const Roofline ceilings = measure_ceilings(*device);
    Trainer trainer(*device, settings_);
    const StepTimings timings = time_steps(trainer, settings_, repeats_);
    const Index used_bytes = device->used_bytes();

    const Program& program = trainer.executor().program();
    Total total;
    for (const Launch& launch : program.launches()) total.add(launch, ceilings);
    const double ms = timings.whole.median();
    // Rates are those of the mean GPU.
    const double gpus = device->ranks().count;
    const double needed = team().sum(model_flops(program)) / gpus;
    const std::optional<Card> card = card_of(device->name());
    Figures figures = describe_device(*device, ceilings);
    figures.update({{"parameters", trainer.model().parameters().count()},
                    {"micro_batch", trainer.micro_batch()}});
    figures.update(spread("step_ms", timings.whole));
    figures.update({{"gradients_ms", timings.gradients.median()},
                    {"update_ms", timings.update.median()},
                    {"floor_ms", total.floor_ms},
                    {"images_per_second", 1e3 * static_cast<double>(settings_.batch_size) / ms},
                    {"tflops_per_second", team().sum(total.flops) / gpus / ms / 1e9},
                    {"mfu", (card ? card->nominal : ceilings).product_ms(needed) / ms},
                    {"mfu_of", card ? "the data sheet's peak" : "the measured ceiling"},
                    {"planned_memory_bytes", trainer.executor().memory_bytes()},
                    {"peak_memory_bytes", used_bytes},
                    {"last_loss", timings.last_loss}});
    output_.save(figures);

    const Profile profile(*device, trainer.executor(), repeats_);
    figures["launches"] = profile.rows(ceilings);
    output_.print(figures);
    if (!trace_.empty() && team().first()) profile.write_trace(trace_);
    return kSuccess;
  }

 private:
  Index repeats_ = 20;
  std::string trace_;
  FigureOutput output_;
  StepSettings settings_;
};

}  // namespace

std::unique_ptr<Command> bench_step_command() { return std::make_unique<BenchStep>(); }

}  // namespace dither
