#include "kernels/core/parallel.h"
#include "kernels/squared_error/squared_error.h"

namespace dither::kernels {

void run(const Cpu&, const SquaredError& args) {
  sum_each_slice(args.prediction, args.partials, [&](Place start, Index length) {
    const float weight = *args.weights.at<float>({start.batch});
    const float* prediction = args.prediction.at<float>(start);
    const float* target = args.target.at<float>(start);
    float* d_prediction = args.d_prediction.at<float>(start);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index i = 0; i < length; ++i) {
      const float error = prediction[i] - target[i];
      d_prediction[i] = 2 * weight * error;
      sum += error * error;
    }
    return weight * sum;
  });
}

}  // namespace dither::kernels
