#include "tools/training/trainer.h"

#include <algorithm>
#include <set>

#include "engine/planner.h"
#include "kernels/core/error.h"
#include "tools/cluster/team.h"
#include "tools/tuning/choose.h"

namespace dither {
namespace {

// Every number of images that some rank passes through the model at once, from the largest down.
std::vector<Index> batches_in_use(const Ranks& ranks, Index batch_size, Index micro_batch) {
  std::set<Index, std::greater<>> sizes;
  for (int rank = 0; rank < ranks.count; ++rank) {
    const Index images = ranks.share_of(batch_size, rank).count;
    sizes.insert({std::min(images, micro_batch), images % micro_batch});
  }
  sizes.erase(0);
  return {sizes.begin(), sizes.end()};
}

}  // namespace

Trainer::Trainer(Device& device, const StepSettings& settings, const FlowProbes& probes)
    : device_(device),
      step_(settings, device.backend(), device.ranks(), probes),
      micro_batch_(choose_kernels_and_micro_batch(settings)),
      options_(settings.device.executor) {
  prepare_steps();
}

void Trainer::prepare_steps() { executor_.emplace(device_, step_.trace(micro_batch_), options_); }

void Trainer::with_averages(const std::function<void()>& work) {
  device_.finish();
  executor_.reset();
  // Between steps the gradients' buffer is idle, so the weights wait there.
  const Parameters& parameters = model().parameters();
  const Tensor kept = parameters.masters().within(parameters.gradients());
  if (kept) device_.copy(kept.data(), parameters.masters().data(), kept.bytes(), Queue::compute);
  parameters.assign(device_, optimizer().averages());
  work();
  parameters.assign(device_, kept);
}

// The step must fit again after with_averages(), when a GPU's reserve is partly in use.
Index Trainer::room() const {
  if (device_.backend() == Backend::cpu) return device_.room();
  return std::min(device_.room(), device_.free_bytes() - kCudaReserve);
}

// Each depends on the other. Trials start from the micro-batch of the portable kernels, which keep
// the most for the backward pass.
Index Trainer::choose_kernels_and_micro_batch(const StepSettings& settings) {
  const Family at_hand = family_at_hand(device_, settings.device);
  const bool tries = tries_kernels(device_, settings.device);
  if (!tries) step_.kernels = untried_kernels(settings.device, at_hand);
  Index chosen = choose_micro_batch(settings);
  for (Index tried = 0; tries && tried != chosen;
       chosen = std::min(chosen, choose_micro_batch(settings))) {
    tried = chosen;
    TuningJob job{.model = settings.model,
                  .optimizer = settings.optimizer,
                  .batches = batches_in_use(device_.ranks(), settings.batch_size, chosen),
                  .choices = TrainingStep::choices(settings)};
    job.model.layers = ceil_div(job.model.layers, device_.ranks().count);
    step_.kernels = choose_kernels(device_, settings.device, job, settings.earlier_kernels);
  }

  const Index most = device_.ranks().share_of(settings.batch_size, 0).count;
  if (chosen < most && settings.micro_batch == 0) {
    announce(
        "micro-batch: {} images at a time{}; all {} would take {:.2f} GiB, and there is room for "
        "{:.2f}",
        chosen, chosen == settings.earlier_micro_batch ? ", as before" : "", most,
        gibibytes(step_.bytes_needed(most)), gibibytes(room()));
  }
  return chosen;
}

// All ranks take the same, so that one number brings it back when a run continues.
Index Trainer::choose_micro_batch(const StepSettings& settings) const {
  const Index most = device_.ranks().share_of(settings.batch_size, 0).count;
  if (settings.micro_batch > 0) return std::min(settings.micro_batch, most);
  const Index room = this->room();
  const Index earlier = settings.earlier_micro_batch;
  const std::optional<Index> fitting = earlier > 0 && step_.bytes_needed(earlier) <= room
                                           ? earlier
                                           : step_.fitting_micro_batch(room);
  if (!fitting) {
    const Index least = step_.least_micro_batch();
    fail("{:.2f} GiB of memory are needed even in micro-batches of {}, and {} has room for {:.2f}",
         gibibytes(step_.bytes_needed(least)), least, device_.name(), gibibytes(room));
  }
  return std::ranges::min(team().share_value(*fitting < step_.images() ? *fitting : most));
}

void Trainer::send_batch(Index step, const std::function<void(const FlowBatch&)>& fill) {
  step_.loss.stage(device_, step, fill);
  step_.optimizer.stage(device_, step);
  step_.inbox.send(device_);
}

void Trainer::start_step(const std::function<void()>& at_boundary) {
  at_boundary();
  for (int phase = 0; phase < TrainingStep::kPhases; ++phase) {
    executor().run(phase);
    at_boundary();
  }
  step_.results.post(device_);
}

StepResult Trainer::finish_step() {
  const std::vector<float> values = step_.results.collect();
  team().note_activity();
  StepResult result{values[0], std::sqrt(values[1])};
  for (const float squares : std::span(values).subspan(2)) {
    const WeightStack& stack = model().parameters().stacks()[result.update_norms.size()];
    result.update_norms.emplace_back(stack.name(), std::sqrt(squares));
  }
  return result;
}

}  // namespace dither
