#include "tools/measure/steps.h"

#include <array>

#include "kernels/core/error.h"
#include "kernels/core/random.h"
#include "tools/measure/bench.h"

namespace dither {
namespace {

void fill_at_random(const FlowBatch& batch, const StepSettings& settings, Index step) {
  const Random random{static_cast<std::uint64_t>(settings.seed), Purpose::benchmark, step,
                      batch.first};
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

}  // namespace

StepTimings time_steps(Trainer& trainer, const StepSettings& settings, Index repeats) {
  Device& device = trainer.device();
  warn_if_slow(device, trainer.executor().program(), kWarmUps + repeats);
  trainer.model().parameters().initialise(device, settings.seed);

  StepTimings timings;
  std::vector<std::array<std::unique_ptr<Event>, TrainingStep::kPhases + 1>> marks(kWarmUps +
                                                                                   repeats);
  for (Index step = 1; step <= std::ssize(marks); ++step) {
    trainer.send_batch(step,
                       [&](const FlowBatch& batch) { fill_at_random(batch, settings, step); });
    trainer.start_step([&, boundary = 0]() mutable {
      std::unique_ptr<Event>& mark = marks[step - 1].at(boundary++);
      mark = device.make_event();
      mark->record(Queue::compute);
    });
    const Index ahead = step < std::ssize(marks) ? 1 : 0;
    while (trainer.pending_steps() > ahead) timings.last_loss = trainer.finish_step().loss;
  }
  require(std::isfinite(timings.last_loss), "the loss is {}, so the times would mean nothing",
          timings.last_loss);

  for (const auto& [start, middle, end] : std::span(marks).subspan(kWarmUps)) {
    timings.whole.add(*start, *end);
    timings.gradients.add(*start, *middle);
    timings.update.add(*middle, *end);
  }
  return timings;
}

}  // namespace dither
