// state += fraction · (prediction − state), for a bf16 or fp32 prediction and an fp32 state. A
// thread owns a pack. Bound by memory; nothing is rounded.
#include "kernels/core/launch.cuh"
#include "kernels/euler/euler.h"

namespace dither::kernels {
namespace {

template <class Prediction>
__global__ void euler_step(DITHER_ARGS EulerStep args) {
  Place place;
  if (!find_pack(args.state, place)) return;
  const float fraction = *args.fraction.at<float>();
  const Pack prediction = load(args.prediction.at<Prediction>(place));
  const Pack state = load(args.state.at<float>(place));
  store(args.state.at<float>(place),
        make_pack([&](int i) { return state[i] + fraction * (prediction[i] - state[i]); }));
}

}  // namespace

void run(const Cuda& cuda, const EulerStep& args) {
  const bool wide = args.prediction.dtype == DType::f32;
  require_packs(args.kName, wide ? DType::f32 : DType::bf16, {args.prediction});
  require_packs(args.kName, DType::f32, {args.state});
  launch_packs(cuda, wide ? euler_step<float> : euler_step<bf16>, args, args.state);
}

}  // namespace dither::kernels
