// Adam, the moving average and the bf16 copy in one pass, over a weight of every layer at once. A
// thread owns a pack. Bound by memory: 20 bytes are read and 18 written for each weight, and 4
// fewer read until the average starts. Only the bf16 copy is rounded.
#include "kernels/adam/math.h"
#include "kernels/weights/descend.cuh"

namespace dither::kernels {
namespace {

__global__ void adam(DITHER_ARGS Adam args) {
  Place place;
  if (!find_pack(args.gradient, place)) return;
  const Pack gradient = load(args.gradient.at<float>(place));
  Pack first = load(args.first.at<float>(place));
  Pack second = load(args.second.at<float>(place));
  const WeightPack weights(args.weights, place);
  const AdamRule rule(args);
  weights.descend(make_pack([&](int i) { return rule.step(gradient[i], first[i], second[i]); }));
  store(args.first.at<float>(place), first);
  store(args.second.at<float>(place), second);
}

}  // namespace

void run(const Cuda& cuda, const Adam& args) {
  require_packs(args.kName, DType::f32, {args.gradient, args.first, args.second});
  require_weights(args.kName, args.weights);
  launch_packs(cuda, adam, args, args.gradient);
}

}  // namespace dither::kernels
