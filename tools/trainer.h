// A model, its loss and its optimizer, traced into one step.
#pragma once

#include "engine/executor.h"
#include "models/flow.h"
#include "tools/settings.h"

namespace dither {

// Both are from before the step's update.
struct StepResult {
  float loss;
  float gradient_norm;
};

class Trainer {
 public:
  // The weights start as zeros, to be initialised or loaded.
  Trainer(Device& device, const StepSettings& settings, const FlowProbes& probes = {});

  Device& device() const { return device_; }
  const Dit& model() const { return model_; }
  const Optimizer& optimizer() const { return optimizer_; }
  const Executor& executor() const { return executor_; }

  // Has `fill` write the batch of `step`, which counts from 1, and sends it to the device.
  void send_batch(Index step, const std::function<void(const FlowBatch&)>& fill);
  // Queues the step. Up to two can be pending, so the host prepares one while the other runs.
  // `at_boundary` is called before the gradients, before the update, and after it.
  void start_step(const std::function<void()>& at_boundary = [] {});
  Index pending_steps() const { return results_.pending(); }
  // Waits for the oldest pending step.
  StepResult finish_step();

 private:
  Program trace(Index micro_batch, const FlowProbes& probes) const;

  Device& device_;
  Dit model_;
  Inbox inbox_;
  Outbox results_{2};
  FlowLoss loss_;
  Optimizer optimizer_;
  Executor executor_;
};

}  // namespace dither
