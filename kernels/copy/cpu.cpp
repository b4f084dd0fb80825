#include "kernels/copy/copy.h"
#include "kernels/core/parallel.h"

namespace dither::kernels {

void run(const Cpu&, const Copy& args) {
  for_each_slice(args.target, [&](Place start, Index length) {
    const float* source = args.source ? args.source.at<float>(start) : nullptr;
    const float* addend = args.addend ? args.addend.at<float>(start) : nullptr;
    float* target = args.target.at<float>(start);
    for (Index i = 0; i < length; ++i) {
      target[i] = (source ? source[i] : 0) + (addend ? addend[i] : 0);
    }
  });
}

}  // namespace dither::kernels
