#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "engine/planner.h"
#include "kernels/core/error.h"
#include "kernels/core/random.h"
#include "tools/commands/command.h"
#include "tools/trainer.h"

namespace dither {
namespace {

// Enough for the zero output layer to move, so that every kernel is timed on live values.
constexpr Index kWarmUpSteps = 3;

void fill_at_random(const FlowBatch& batch, const StepSettings& settings, Index step) {
  const Random random{static_cast<std::uint64_t>(settings.seed), Purpose::benchmark, step};
  // A short pattern, repeated, keeps the host ahead of the device. The noise does not repeat.
  std::array<std::uint8_t, 4099> pattern;
  for (std::uint32_t i = 0; i < pattern.size(); ++i) pattern[i] = random.words(i).a;
  for (std::size_t done = 0; done < batch.images.size(); done += pattern.size()) {
    std::copy_n(pattern.begin(), std::min(pattern.size(), batch.images.size() - done),
                &batch.images[done]);
  }
  for (std::uint32_t i = 0; i < batch.labels.size(); ++i) {
    batch.labels[i] = static_cast<std::int32_t>(random.words(i).b % settings.model.classes);
  }
  draw_times_and_flips(batch, settings.seed, step);
}

class Timings {
 public:
  void add(const Event& start, const Event& end) {
    const double time = 1e3 * end.seconds_since(start);
    sorted_.insert(std::upper_bound(sorted_.begin(), sorted_.end(), time), time);
  }
  double median() const {
    return (sorted_[sorted_.size() / 2] + sorted_[(sorted_.size() - 1) / 2]) / 2;
  }
  double least() const { return sorted_.front(); }
  double most() const { return sorted_.back(); }

 private:
  std::vector<double> sorted_;  // in milliseconds
};

class Bench final : public Command {
 public:
  Description describe() const override {
    return {"bench", "Time a training step on random data, with device events.",
            "dither bench step --heads 2 --muon", "subject"};
  }

  Flags flags() override {
    return Flags{choice_flag("subject", subject_, {"step"}, "What to time"),
                 integer_flag("repeats", repeats_, 1, 100'000, "Steps to time"),
                 toggle_flag("json", json_, "Print JSON")} +
           step_flags(settings_);
  }

  int run(const FlagValues&) override {
    validate(settings_.model);
    const std::unique_ptr<Device> device = open_device(settings_.device);
    Trainer trainer(*device, settings_);
    trainer.model().parameters().initialise(*device, settings_.seed);

    // Start, between the phases, and end. Nothing waits until all are queued, as in training.
    std::vector<std::array<std::unique_ptr<Event>, 3>> marks(kWarmUpSteps + repeats_);
    float loss = 0;
    for (Index step = 1; step <= std::ssize(marks); ++step) {
      trainer.send_batch(step,
                         [&](const FlowBatch& batch) { fill_at_random(batch, settings_, step); });
      trainer.start_step([&, boundary = 0]() mutable {
        std::unique_ptr<Event>& mark = marks[step - 1].at(boundary++);
        mark = device->make_event();
        mark->record(Queue::compute);
      });
      while (trainer.pending_steps() > (step < std::ssize(marks) ? 1 : 0))
        loss = trainer.finish_step().loss;
    }
    require(std::isfinite(loss), "the loss is {}, so the times would mean nothing", loss);

    Timings whole, gradients, update;
    for (const auto& [start, middle, end] : std::span(marks).subspan(kWarmUpSteps)) {
      whole.add(*start, *end);
      gradients.add(*start, *middle);
      update.add(*middle, *end);
    }
    double flops = 0;
    for (const Launch& launch : trainer.executor().program().launches()) flops += launch.flops;
    print({{"device", device->name()},
           {"parameters", trainer.model().parameters().count()},
           {"step_ms", whole.median()},
           {"least_ms", whole.least()},
           {"most_ms", whole.most()},
           {"gradients_ms", gradients.median()},
           {"update_ms", update.median()},
           {"images_per_second", 1e3 * static_cast<double>(settings_.batch_size) / whole.median()},
           {"tflops_per_second", flops / whole.median() / 1e9},
           {"memory_gib", gibibytes(trainer.executor().memory_bytes())},
           {"last_loss", loss}});
    if (device->name() == "gpusim") fmt::print(stderr, "times under gpusim mean nothing\n");
    return kSuccess;
  }

 private:
  void print(const nlohmann::ordered_json& figures) const {
    if (json_) return fmt::print("{}\n", figures.dump());
    for (const auto& item : figures.items()) {
      const auto& value = item.value();
      fmt::print("{:<18} {}\n", item.key(),
                 value.is_number_float() ? fmt::format("{:.3f}", value.get<double>())
                 : value.is_string()     ? value.get<std::string>()
                                         : value.dump());
    }
  }

  enum class Subject { step } subject_ = Subject::step;
  Index repeats_ = 20;
  bool json_ = false;
  StepSettings settings_;
};

}  // namespace

std::unique_ptr<Command> bench_command() { return std::make_unique<Bench>(); }

}  // namespace dither
