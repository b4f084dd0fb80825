#include "tools/training/training_step.h"

#include <algorithm>

#include "engine/launches.h"
#include "engine/planner.h"
#include "engine/sharing.h"
#include "tools/settings/optimizer_settings.h"

namespace dither {
namespace {

// More at once are no faster on a CPU, and could take all of the machine's memory.
constexpr Index kCpuTokens = 4096;
// The results that the gradients give.
constexpr Index kTotals = 2;

}  // namespace

TrainingStep::TrainingStep(const StepSettings& settings, Backend backend, Ranks ranks,
                           FlowProbes probes)
    : model(settings.model, backend, ranks),
      loss(model, settings.batch_size, settings.seed, inbox),
      optimizer(model.parameters(), settings.optimizer, inbox),
      results(kTotals +
              (settings.optimizer.measure_updates ? std::ssize(model.parameters().stacks()) : 0)),
      kernels{settings.device.forced_family().value_or(Family::portable)},
      settings_(settings),
      backend_(backend),
      probes_(std::move(probes)),
      own_results_(ranks.networked ? Tensor::persistent(DType::f32, results.tensor().shape())
                                   : results.tensor()) {
  validate(settings.optimizer);
}

std::vector<Choice> TrainingStep::choices(const StepSettings& settings) {
  TrainingStep step(settings, Backend::cuda);
  step.kernels = {};
  return step.trace(1, 1).choices();
}

Program TrainingStep::trace(Index images, Index micro_batch) const {
  Program program(backend_, "gradients", kernels);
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
  // The optimizer finds the norm in passing. That is too late for clipping, and among several ranks
  // it would make all wait for the slowest one's update.
  const bool norm_first = settings_.optimizer.clip_norm || parameters.ranks().networked;
  const Tensor own_norm = own_results_.columns(1, 1);
  if (norm_first && own_gradients) sum_squares(program, own_gradients, own_norm);
  const auto add_up = [&](Index first, Index count) {
    if (!parameters.ranks().networked || count == 0) return;
    sum_over_ranks(program, own_results_.columns(first, count),
                   results.tensor().columns(first, count));
  };
  add_up(0, kTotals);
  program.next_phase("update");
  const Index updates = own_results_.cols - kTotals;
  optimizer.trace(program,
                  {.to_clip_by = results.tensor().columns(1, 1),
                   .gradients = norm_first ? Tensor{} : own_norm,
                   .updates = updates > 0 ? own_results_.columns(kTotals, updates) : Tensor{}});
  add_up(kTotals, updates);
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
