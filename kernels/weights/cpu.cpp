#include "kernels/core/parallel.h"
#include "kernels/weights/weights.h"

namespace dither::kernels {

void run(const Cpu&, const Average& args) {
  const float rate = *args.rate.at<float>();
  for_each_slice(args.master, [&](Place start, Index length) {
    const float* master = args.master.at<float>(start);
    float* average = args.average.at<float>(start);
    for (Index i = 0; i < length; ++i) average[i] = moving_average(average[i], master[i], rate);
  });
}

}  // namespace dither::kernels
