#include "kernels/core/parallel.h"
#include "kernels/euler/euler.h"

namespace dither::kernels {

void run(const Cpu&, const EulerStep& args) {
  const float fraction = *args.fraction.at<float>();
  for_each_slice(args.state, [&](Place start, Index length) {
    const float* prediction = args.prediction.at<float>(start);
    float* state = args.state.at<float>(start);
    for (Index i = 0; i < length; ++i) state[i] += fraction * (prediction[i] - state[i]);
  });
}

}  // namespace dither::kernels
