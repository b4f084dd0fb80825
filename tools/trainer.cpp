#include "tools/trainer.h"

#include <algorithm>

#include "engine/planner.h"
#include "kernels/core/error.h"
#include "tools/cluster/team.h"

namespace dither {

Trainer::Trainer(Device& device, const StepSettings& settings, const FlowProbes& probes)
    : device_(device),
      step_(settings, device.backend(), device.ranks(), probes),
      micro_batch_(choose_micro_batch(settings)),
      executor_(device, step_.trace(micro_batch_), settings.device.executor) {}

// All ranks take the same, so that one number brings it back when a run continues.
Index Trainer::choose_micro_batch(const StepSettings& settings) const {
  const Index most = device_.ranks().share_of(settings.batch_size, 0).count;
  if (settings.micro_batch > 0) return std::min(settings.micro_batch, most);
  const Index room = device_.room();
  const Index earlier = settings.earlier_micro_batch;
  const std::optional<Index> fitting = earlier > 0 && step_.bytes_needed(earlier) <= room
                                           ? earlier
                                           : step_.fitting_micro_batch(room);
  if (!fitting) {
    const Index least = step_.least_micro_batch();
    fail("{:.2f} GiB of memory are needed even in micro-batches of {}, and {} has room for {:.2f}",
         gibibytes(step_.bytes_needed(least)), least, device_.name(), gibibytes(room));
  }
  const Index chosen =
      std::ranges::min(team().share_value(*fitting < step_.images() ? *fitting : most));
  if (chosen < most) {
    announce(
        "micro-batch: {} images at a time{}; all {} would take {:.2f} GiB, and there is room for "
        "{:.2f}",
        chosen, chosen == earlier ? ", as before" : "", most, gibibytes(step_.bytes_needed(most)),
        gibibytes(room));
  }
  return chosen;
}

void Trainer::send_batch(Index step, const std::function<void(const FlowBatch&)>& fill) {
  step_.loss.stage(device_, step, fill);
  step_.optimizer.stage(device_, step);
  step_.inbox.send(device_);
}

void Trainer::start_step(const std::function<void()>& at_boundary) {
  at_boundary();
  for (int phase = 0; phase < TrainingStep::kPhases; ++phase) {
    executor_.run(phase);
    at_boundary();
  }
  step_.results.post(device_);
}

StepResult Trainer::finish_step() {
  const std::vector<float> values = step_.results.collect();
  team().note_activity();
  return {values[0], std::sqrt(values[1])};
}

}  // namespace dither
