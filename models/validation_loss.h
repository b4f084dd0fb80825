// The training objective of each image, with no flip and no gradient. An image's t and noise follow
// from the seed and its number alone.
#pragma once

#include "engine/executor.h"
#include "models/dit.h"

namespace dither {

class ValidationLoss {
 public:
  ValidationLoss(Device& device, const Dit& model, Index batch_size, std::uint64_t seed,
                 ExecutorOptions options = {}, const KernelChoices& kernels = {});

  // For up to a batch of images [n, 3, size, size], with n labels and n numbers.
  std::vector<float> losses(const std::vector<std::uint8_t>& images,
                            const std::vector<std::int32_t>& labels,
                            const std::vector<Index>& numbers) const;

 private:
  Program trace(const KernelChoices& kernels) const;

  Device& device_;
  const Dit& model_;
  std::uint64_t seed_;
  Tensor images_, labels_, numbers_, t_, weights_, losses_;
  Executor executor_;
};

}  // namespace dither
