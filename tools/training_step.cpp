#include "tools/training_step.h"

#include "engine/launches.h"
#include "engine/planner.h"

namespace dither {

TrainingStep::TrainingStep(const StepSettings& settings, Backend backend, FlowProbes probes)
    : model(settings.model, backend),
      loss(model, settings.batch_size, settings.seed, inbox),
      optimizer(model.parameters(), settings.optimizer, inbox),
      settings_(settings),
      backend_(backend),
      probes_(std::move(probes)) {}

Program TrainingStep::trace(Index images, Index micro_batch) const {
  Program program(backend_, "gradients");
  loss.trace(program, images, micro_batch, results.tensor().columns(0, 1), probes_);
  program.begin_section("gradient_norm");
  l2_norm(program, model.parameters().gradients(), results.tensor().columns(1, 1));
  program.next_phase("update");
  optimizer.trace(program);
  return program;
}

Index TrainingStep::bytes_needed(Index micro_batch) const {
  // Whole parts after the second lie where it did, so only the first two and the rest are traced.
  const Index batch = settings_.batch_size;
  const Program program =
      trace(std::min(batch, 2 * micro_batch + batch % micro_batch), micro_batch);
  const Index untraced_losses = round_up(batch * size_of(DType::f32), kAlignment);
  return plan_memory(program).bytes(settings_.device.executor.reuse_memory) + untraced_losses;
}

std::optional<Index> TrainingStep::fitting_micro_batch(Index bytes) const {
  const Index batch = settings_.batch_size;
  if (bytes_needed(batch) <= bytes) return batch;
  if (bytes_needed(least_micro_batch()) > bytes) return std::nullopt;
  Index too_few = 1;
  Index enough = std::min(batch, Tape::kMostParts);
  while (enough - too_few > 1) {
    const Index parts = (too_few + enough) / 2;
    (bytes_needed(ceil_div(batch, parts)) <= bytes ? enough : too_few) = parts;
  }
  return ceil_div(batch, enough);
}

}  // namespace dither
