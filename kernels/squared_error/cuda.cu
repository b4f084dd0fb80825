// weight · Σ (prediction − target)² and its gradient, for a bf16 prediction and an fp32 target. A
// block owns a slice of one example. Bound by memory; only the gradient is rounded.
#include "kernels/core/reduce.cuh"
#include "kernels/squared_error/squared_error.h"

namespace dither::kernels {
namespace {

__global__ void squared_error(DITHER_ARGS SquaredError args) {
  sum_slice(args.prediction, args.partials, [&](Place place) {
    const float weight = *args.weights.at<float>({place.batch});
    const Pack prediction = load(args.prediction.at<bf16>(place));
    const Pack target = load(args.target.at<float>(place));
    const Pack error = make_pack([&](int i) { return prediction[i] - target[i]; });
    store(args.d_prediction.at<bf16>(place),
          make_pack([&](int i) { return 2 * weight * error[i]; }));
    return weight * dot(error, error);
  });
}

}  // namespace

void run(const Cuda& cuda, const SquaredError& args) {
  require_packs(args.kName, DType::bf16, {args.prediction, args.d_prediction});
  require_packs(args.kName, DType::f32, {args.target});
  launch(cuda, squared_error, args, slice_count(args.prediction));
}

}  // namespace dither::kernels
