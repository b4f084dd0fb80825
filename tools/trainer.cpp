#include "tools/trainer.h"

#include "engine/launches.h"

namespace dither {

Trainer::Trainer(Device& device, const StepSettings& settings, const FlowProbes& probes)
    : device_(device),
      model_(settings.model, device.backend()),
      loss_(model_, settings.batch_size, settings.seed, inbox_),
      optimizer_(model_.parameters(), settings.optimizer, inbox_),
      executor_(device, trace(settings.images_at_once(), probes), settings.device.executor) {}

Program Trainer::trace(Index micro_batch, const FlowProbes& probes) const {
  Program program(device_.backend());
  loss_.trace(program, micro_batch, results_.tensor().columns(0, 1), probes);
  l2_norm(program, model_.parameters().gradients(), results_.tensor().columns(1, 1));
  program.next_phase();
  optimizer_.trace(program);
  return program;
}

void Trainer::send_batch(Index step, const std::function<void(const FlowBatch&)>& fill) {
  loss_.stage(device_, step, fill);
  optimizer_.stage(device_, step);
  inbox_.send(device_);
}

void Trainer::start_step(const std::function<void()>& at_boundary) {
  at_boundary();
  for (int phase = 0; phase < executor_.program().phases(); ++phase) {
    executor_.run(phase);
    at_boundary();
  }
  results_.post(device_);
}

StepResult Trainer::finish_step() {
  const std::vector<float> values = results_.collect();
  return {values[0], values[1]};
}

}  // namespace dither
