// average += rate · (master − average), in fp32. A thread owns a pack. Bound by memory: 12 bytes
// for each weight.
#include "kernels/core/launch.cuh"
#include "kernels/weights/weights.h"

namespace dither::kernels {
namespace {

__global__ void further_average(DITHER_ARGS Average args) {
  Place place;
  if (!find_pack(args.master, place)) return;
  const Pack master = load(args.master.at<float>(place));
  const Pack average = load(args.average.at<float>(place));
  const float rate = *args.rate.at<float>();
  store(args.average.at<float>(place),
        make_pack([&](int i) { return moving_average(average[i], master[i], rate); }));
}

}  // namespace

void run(const Cuda& cuda, const Average& args) {
  require_packs(args.kName, DType::f32, {args.master, args.average});
  launch_packs(cuda, further_average, args, args.master);
}

}  // namespace dither::kernels
