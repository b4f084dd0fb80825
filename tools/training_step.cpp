#include "tools/training_step.h"

#include <algorithm>

#include "engine/launches.h"
#include "engine/planner.h"
#include "engine/sharing.h"

namespace dither {
namespace {

// More at once are no faster on a CPU, and could take all of the machine's memory.
constexpr Index kCpuTokens = 4096;

}  // namespace

TrainingStep::TrainingStep(const StepSettings& settings, Backend backend, Ranks ranks,
                           FlowProbes probes)
    : model(settings.model, backend, ranks),
      loss(model, settings.batch_size, settings.seed, inbox),
      optimizer(model.parameters(), settings.optimizer, inbox),
      settings_(settings),
      backend_(backend),
      probes_(std::move(probes)),
      own_results_(ranks.networked ? Tensor::persistent(DType::f32, results.tensor().shape())
                                   : results.tensor()) {}

Program TrainingStep::trace(Index images, Index micro_batch) const {
  Program program(backend_, "gradients");
  const Parameters& parameters = model.parameters();
  const Tensor own_gradients = parameters.masters().within(parameters.gradients());
  if (settings_.gather_weights) gather_weights(program, parameters);
  if (images > 0) {
    loss.trace(program, images, micro_batch, own_results_.columns(0, 1), probes_);
  } else if (own_gradients) {
    copy(program, {}, own_gradients);  // they hold the last step's sums; the others stay zeros
  }
  reduce_gradients(program, parameters);
  program.begin_section("gradient_norm");
  if (own_gradients) sum_squares(program, own_gradients, own_results_.columns(1, 1));
  if (parameters.ranks().networked) sum_over_ranks(program, own_results_, results.tensor());
  program.next_phase("update");
  optimizer.trace(program);
  return program;
}

Index TrainingStep::micro_batch_as_given() const {
  return std::clamp<Index>(images(), 1,
                           settings_.micro_batch > 0 ? settings_.micro_batch : kMaxBatch);
}

Index TrainingStep::bytes_needed(Index micro_batch) const {
  // Whole parts after the second lie where it did, so only the first two and the rest are traced.
  const Index batch = images();
  const Program program =
      trace(std::min(batch, 2 * micro_batch + batch % micro_batch), micro_batch);
  const Index untraced_losses = round_up(batch * size_of(DType::f32), kAlignment);
  return plan_memory(program).bytes(settings_.device.executor.reuse_memory) + untraced_losses;
}

std::optional<Index> TrainingStep::fitting_micro_batch(Index bytes) const {
  const Index batch = std::max<Index>(images(), 1);
  const Index most = backend_ == Backend::cpu
                         ? std::max<Index>(kCpuTokens / model.config().grid().tokens(), 1)
                         : batch;
  const Index fewest = std::min(ceil_div(batch, most), Tape::kMostParts);
  if (bytes_needed(ceil_div(batch, fewest)) <= bytes) return ceil_div(batch, fewest);
  if (bytes_needed(least_micro_batch()) > bytes) return std::nullopt;
  Index too_few = fewest;
  Index enough = std::min(batch, Tape::kMostParts);
  while (enough - too_few > 1) {
    const Index parts = (too_few + enough) / 2;
    (bytes_needed(ceil_div(batch, parts)) <= bytes ? enough : too_few) = parts;
  }
  return ceil_div(batch, enough);
}

}  // namespace dither
