// The sinusoidal features of t, in bf16 [images, 1, 256]. A thread owns a pack; the launch is all
// the cost. Angles reach 1000 radians, so they stay in fp32 and only the result is rounded.
#include "kernels/core/launch.cuh"
#include "kernels/timestep/math.h"

namespace dither::kernels {
namespace {

__global__ void time_features(DITHER_ARGS TimeFeatures args) {
  Place place;
  if (!find_pack(args.features, place)) return;
  const float t = *args.t.at<float>({place.batch});
  store(args.features.at<bf16>(place),
        make_pack([&](int i) { return time_feature(t, static_cast<int>(place.col) + i); }));
}

}  // namespace

void run(const Cuda& cuda, const TimeFeatures& args) {
  require_packs(args.kName, DType::bf16, {args.features});
  launch_packs(cuda, time_features, args, args.features);
}

}  // namespace dither::kernels
