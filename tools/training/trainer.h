// Runs training steps on a device, together with the other ranks if there are any.
#pragma once

#include "engine/executor.h"
#include "tools/training/training_step.h"

namespace dither {

struct StepResult {
  // Both are from before the step's update.
  float loss;
  float gradient_norm;
  // Of the change to each stack of weights, by its name, if they are measured.
  std::vector<std::pair<std::string, float>> update_norms;
};

class Trainer {
 public:
  // The weights start as zeros, to be initialised or loaded. Unless the settings name a
  // micro-batch, it takes the largest that fits.
  Trainer(Device& device, const StepSettings& settings, const FlowProbes& probes = {});

  Device& device() const { return device_; }
  const Dit& model() const { return step_.model; }
  const Optimizer& optimizer() const { return step_.optimizer; }
  const Executor& executor() const { return executor_.value(); }
  const KernelChoices& kernels() const { return step_.kernels; }
  Index micro_batch() const { return micro_batch_; }

  // Has `fill` write this rank's share of the batch of `step`, which counts from 1, and sends it to
  // the device.
  void send_batch(Index step, const std::function<void(const FlowBatch&)>& fill);
  // Queues the step. Up to two can be pending, so the host prepares one while the other runs.
  // `at_boundary` is called before the gradients, before the update, and after it.
  void start_step(const std::function<void()>& at_boundary = [] {});
  Index pending_steps() const { return step_.results.pending(); }
  // Waits for the oldest pending step.
  StepResult finish_step();

  // Frees the memory of a step, and does `work` with the first average as the model's weights. No
  // step may be pending, and the next needs prepare_steps().
  void with_averages(const std::function<void()>& work);
  void prepare_steps();

 private:
  Index choose_kernels_and_micro_batch(const StepSettings& settings);
  Index room() const;
  Index choose_micro_batch(const StepSettings& settings) const;

  Device& device_;
  TrainingStep step_;
  Index micro_batch_;
  ExecutorOptions options_;
  std::optional<Executor> executor_;
};

}  // namespace dither
