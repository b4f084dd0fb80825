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
        ema_rate_(weights.now().ema_rate),
        master_(load(weights.master.at<float>(place))),
        ema_(ema_rate_ == 1 ? Pack{} : load(weights.ema.at<float>(place))) {}

  __device__ void descend(const Pack& step) const {
    const Pack next = make_pack([&](int i) { return master_[i] - step[i]; });
    store(weights_.master.at<float>(place_), next);
    store(weights_.rounded.at<bf16>(place_), next);
    store(weights_.ema.at<float>(place_),
          make_pack([&](int i) { return moving_average(ema_[i], next[i], ema_rate_); }));
  }

 private:
  const WeightUpdate& weights_;
  Place place_;
  float ema_rate_;
  Pack master_, ema_;
};

inline void require_weights(const char* kernel, const WeightUpdate& weights) {
  require_packs(kernel, DType::f32, {weights.master, weights.ema});
  require_packs(kernel, DType::bf16, {weights.rounded});
}

}  // namespace dither::kernels
