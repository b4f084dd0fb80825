#include "kernels/adam/math.h"
#include "kernels/core/parallel.h"
#include "kernels/weights/descend.h"

namespace dither::kernels {

void run(const Cpu&, const Adam& args) {
  sum_each_slice(args.gradient, args.gradient_squares, [&](Place start, Index length) {
    const AdamRule rule(args);
    const float* gradient = args.gradient.at<float>(start);
    float* first = args.first.at<float>(start);
    float* second = args.second.at<float>(start);
    descend(args.weights, start, length,
            [&](Index i) { return rule.step(gradient[i], first[i], second[i]); });
    return sum_of_squares(gradient, length);
  });
}

}  // namespace dither::kernels
