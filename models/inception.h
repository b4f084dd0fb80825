// InceptionV3 as FID uses it: TensorFlow's graph of 2015-12-05, up to the mean of its last maps.
// Weights have torch-fidelity's names and shapes.
#pragma once

#include "engine/executor.h"
#include "engine/safetensors.h"

namespace dither {

class Inception {
 public:
  static constexpr int kSide = 299;
  static constexpr Index kInputs = Index{3} * kSide * kSide;
  static constexpr Index kFeatures = 2048;

  using ReadWeight = std::function<std::vector<float>(const std::string&, const Dimensions&)>;

  // `read` is used only here.
  Inception(Device& device, const ReadWeight& read, Index batch_size, bool reuse_memory = true);

  // From any number of inputs [3, 299, 299]. Every run has the whole batch size, so that an image's
  // features do not depend on how many come with it.
  std::vector<float> features(std::span<const float> inputs) const;

  Index batch_size() const { return inputs_.batch; }
  Index memory_bytes() const { return executor_.memory_bytes(); }

 private:
  Program trace(const ReadWeight& read) const;

  Device& device_;
  Tensor inputs_, features_;
  Executor executor_;
};

}  // namespace dither
