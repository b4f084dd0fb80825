// From a model to images.
#pragma once

#include "data/image.h"
#include "kernels/core/random.h"
#include "tools/evaluation/settings.h"

namespace dither {

constexpr Index kDefaultSampleBatch = 64;

// A model with its weights, and how to run it forward.
struct Inference {
  // All ranks make one together, since it chooses the kernels.
  Inference(Device& on, const DeviceSettings& settings, const Dit& of, Index batch);

  Device& device;
  const Dit& model;
  Index batch_size;
  ExecutorOptions options;
  KernelChoices kernels;
};

// Which samples to draw. What each looks like follows from its label and its noise alone.
struct SampleSet {
  // Labels cycle through the classes, or are spread evenly if there are more classes than samples.
  static SampleSet over_classes(Index count, const DitConfig& model, Index seed);
  static SampleSet of_classes(Index count, const std::vector<Index>& classes, Index seed);
  // The same samples again for each of the seeds.
  SampleSet for_seeds(const std::vector<Index>& seeds) const;

  Index count;
  std::function<std::int32_t(Index)> label;
  std::function<Random(Index)> noise;
  Index columns = 0;  // of a grid; 0 for a square one
};

// At most `most`, and whole rows if the grid has a column for each class.
Index default_sample_count(const DitConfig& model, Index most = 64);

enum class ToBytes { round, truncate };

class SampleDrawer {
 public:
  SampleDrawer(const Inference& inference, const SamplerSettings& settings, SampleSet set,
               ToBytes to_bytes = ToBytes::round);

  // Up to a batch of the set's samples. Throws NotFinite.
  std::vector<Image> draw(Share share);

 private:
  Sampler sampler_;
  Index steps_, image_size_;
  SampleSet set_;
  ToBytes to_bytes_;
};

}  // namespace dither
