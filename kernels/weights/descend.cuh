#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/weights/weights.h"

namespace dither::kernels {

// A thread's pack of weights. It is read on construction, so that a kernel can have all its loads
// in flight before its first store.
class WeightPack {
 public:
  __device__ WeightPack(const WeightUpdate& weights, Place place)
      : weights_(weights),
        place_(place),
        descent_(weights),
        master_(load(weights.master.at<float>(place))),
        ema_(descent_.reads_average() ? load(weights.ema.at<float>(place)) : Pack{}) {}

  __device__ void descend(const Pack& step) {
#pragma unroll
    for (int i = 0; i < kPack; ++i) descent_(master_[i], ema_[i], step[i]);
    store(weights_.master.at<float>(place_), master_);
    store(weights_.rounded.at<bf16>(place_), master_);
    store(weights_.ema.at<float>(place_), ema_);
  }

 private:
  const WeightUpdate& weights_;
  Place place_;
  Descent descent_;
  Pack master_, ema_;
};

inline void require_weights(const char* kernel, const WeightUpdate& weights) {
  require_packs(kernel, DType::f32, {weights.master, weights.ema});
  require_packs(kernel, DType::bf16, {weights.rounded});
}

}  // namespace dither::kernels
