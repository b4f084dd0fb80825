// state += fraction · (prediction − state), for a bf16 prediction and an fp32 state. A thread owns
// a pack. Bound by memory; nothing is rounded.
#include "kernels/core/launch.cuh"
#include "kernels/euler/euler.h"

namespace dither::kernels {
namespace {

__global__ void euler_step(DITHER_ARGS EulerStep args) {
  Place place;
  if (!find_pack(args.state, place)) return;
  const float fraction = *args.fraction.at<float>();
  const Pack prediction = load(args.prediction.at<bf16>(place));
  const Pack state = load(args.state.at<float>(place));
  store(args.state.at<float>(place),
        make_pack([&](int i) { return state[i] + fraction * (prediction[i] - state[i]); }));
}

}  // namespace

void run(const Cuda& cuda, const EulerStep& args) {
  require_packs(args.kName, DType::bf16, {args.prediction});
  require_packs(args.kName, DType::f32, {args.state});
  launch_packs(cuda, euler_step, args, args.state);
}

}  // namespace dither::kernels
