// Euler's method from noise at t = 0 to an image at t = 1. For i < n, with t = i/n:
//
//   x += (model(x, t, label) − x) / ((1 − t) · n)
#pragma once

#include "engine/executor.h"
#include "engine/mailbox.h"
#include "models/dit.h"

namespace dither {

class Sampler {
 public:
  Sampler(Device& device, const Dit& model, Index batch_size, ExecutorOptions options = {},
          const KernelChoices& kernels = {});

  // The choices of kernels that a sampler makes. This needs no device.
  static std::vector<Choice> choices(const DitConfig& config);

  // From noise [n, 3, size, size] and n labels to images in [0, 1], for n up to the batch size.
  std::vector<float> sample(std::span<const float> noise, std::span<const std::int32_t> labels,
                            Index steps);

  const Executor& executor() const { return executor_; }

 private:
  Program trace(const KernelChoices& kernels) const;

  Device& device_;
  const Dit& model_;
  Inbox inbox_;
  Tensor labels_, t_, fraction_, state_;
  Executor executor_;
};

}  // namespace dither
