// From noise at t = 0 to an image at t = 1, along v = (model(x, t, label) − x) / (1 − t). For i <
// n, with t = i/n, Euler's method is x += v / n. Heun's takes the mean of that v and the one where
// the step ends, except in the last step, which ends at t = 1.
#pragma once

#include "engine/executor.h"
#include "engine/mailbox.h"
#include "models/dit.h"

namespace dither {

struct Solver {
  bool heun = false;  // else Euler
  // The prediction becomes unlabelled + guidance · (labelled − unlabelled), for t strictly between
  // these two. An interval from 0 includes 0.
  double guidance = 1;
  double guided_from = 0, guided_until = 1;

  bool guides_at(double t) const {
    return guidance != 1 && (t > guided_from || guided_from == 0) && t < guided_until;
  }
};

class Sampler {
 public:
  Sampler(Device& device, const Dit& model, Index batch_size, ExecutorOptions options = {},
          const KernelChoices& kernels = {}, Solver solver = {});

  // The choices of kernels that a sampler makes. This needs no device.
  static std::vector<Choice> choices(const DitConfig& config);

  // From noise [n, 3, size, size] and n labels to images in [0, 1], for n up to the batch size.
  std::vector<float> sample(std::span<const float> noise, std::span<const std::int32_t> labels,
                            Index steps);

  // With the default solver, its program is one Euler step.
  const Executor& executor() const { return executor_; }

 private:
  Program trace(const KernelChoices& kernels);
  Tensor predict(Program& program, const Tensor& labels) const;
  void euler_step(std::span<const std::int32_t> labels, Index step, Index steps);

  Device& device_;
  const Dit& model_;
  Solver solver_;
  Inbox inbox_;
  Tensor labels_, t_, fraction_, state_;
  struct {
    int plain_step = 0, guided_step = 0, keep_start = 0, average_with_start = 0;
  } phases_;
  Executor executor_;
};

}  // namespace dither
