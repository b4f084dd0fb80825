// Adam, the moving average, the bf16 copy and the gradient's norm in one pass, over a weight of
// every layer at once. A block owns a slice. Bound by memory: 20 bytes are read and 18 written for
// each weight, and 4 fewer read until the average starts. Only the bf16 copy is rounded.
#include "kernels/adam/math.h"
#include "kernels/core/reduce.cuh"
#include "kernels/weights/descend.cuh"

namespace dither::kernels {
namespace {

__global__ void adam(DITHER_ARGS Adam args) {
  const AdamRule rule(args);
  sum_slice</*kAtOnce=*/1>(args.gradient, args.gradient_squares, [&](Place place) {
    const Pack gradient = load(args.gradient.at<float>(place));
    Pack first = load(args.first.at<float>(place));
    Pack second = load(args.second.at<float>(place));
    WeightPack weights(args.weights, place);
    weights.descend(make_pack([&](int i) { return rule.step(gradient[i], first[i], second[i]); }));
    store(args.first.at<float>(place), first);
    store(args.second.at<float>(place), second);
    return dot(gradient, gradient);
  });
}

}  // namespace

void run(const Cuda& cuda, const Adam& args) {
  require_packs(args.kName, DType::f32, {args.gradient, args.first, args.second});
  require_weights(args.kName, args.weights);
  launch(cuda, adam, args, slice_count(args.gradient));
}

}  // namespace dither::kernels
