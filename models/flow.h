// The training objective. With t = 1 the clean image, and x_t = t · image + (1 − t) · noise:
//
//   loss = mean(((model(x_t, t, label) − image) / max(1 − t, 0.05))²)
#pragma once

#include "engine/mailbox.h"
#include "models/dit.h"

namespace dither {

// Where the host puts this rank's share of a batch.
struct FlowBatch {
  Index first = 0;                 // its place in the whole batch
  std::span<std::uint8_t> images;  // [batch, 3, size, size]
  std::span<std::int32_t> labels;
  std::span<float> t;
  std::span<std::uint8_t> flips;
};

float draw_time(std::uint64_t seed, Index step, Index image);
// Of a squared error at time t, in a mean over so many values.
float loss_weight(float t, Index values);

// Fills t and flips with the draws of `step`.
void draw_times_and_flips(const FlowBatch& batch, std::uint64_t seed, Index step);

// For holding a step against other code. Both are optional, persistent, fp32, and shaped as the
// patches of this rank's images.
struct FlowProbes {
  Tensor noise;       // is used instead of drawn noise
  Tensor prediction;  // receives the model's output
};

class FlowLoss {
 public:
  // Declares its inputs in `inbox`. `batch_size` is that of all ranks together.
  FlowLoss(const Dit& model, Index batch_size, std::uint64_t seed, Inbox& inbox);

  const Share& share() const { return share_; }

  // Appends the forward and backward passes for the first `images` of this rank, and leaves their
  // part of its loss in `loss`.
  void trace(Program& program, Index images, Index micro_batch, const Tensor& loss,
             const FlowProbes& probes = {}) const;

  // Has `fill` write the batch of `step`, which counts from 1, and then drops labels.
  void stage(Device& device, Index step, const std::function<void(const FlowBatch&)>& fill) const;

 private:
  const Dit& model_;
  Index batch_size_;
  Share share_;
  std::uint64_t seed_;
  Inbox& inbox_;
  Tensor images_, labels_, t_, flips_, weights_, step_;
};

}  // namespace dither
