#include "kernels/adam/math.h"
#include "kernels/core/parallel.h"
#include "kernels/weights/descend.h"

namespace dither::kernels {

void run(const Cpu&, const Adam& args) {
  for_each_slice(args.gradient, [&](Place start, Index length) {
    const AdamRule rule(args);
    const float* gradient = args.gradient.at<float>(start);
    float* first = args.first.at<float>(start);
    float* second = args.second.at<float>(start);
    descend(args.weights, start, length,
            [&](Index i) { return rule.step(gradient[i], first[i], second[i]); });
  });
}

}  // namespace dither::kernels
