#include "kernels/core/parallel.h"
#include "kernels/timestep/math.h"

namespace dither::kernels {

void run(const Cpu&, const TimeFeatures& args) {
  parallel_for(args.features.batch, [&](Index image) {
    const float t = *args.t.at<float>({image});
    float* features = args.features.at<float>({image});
    for (int i = 0; i < kTimeFeatures; ++i) features[i] = time_feature(t, i);
  });
}

}  // namespace dither::kernels
