#include <algorithm>
#include <functional>

#include "kernels/copy/copy.h"
#include "kernels/core/parallel.h"

namespace dither::kernels {

void run(const Cpu&, const Copy& args) {
  for_each_slice(args.target, [&](Place start, Index length) {
    float* target = args.target.at<float>(start);
    if (args.source && args.addend) {
      const float* source = args.source.at<float>(start);
      std::transform(source, source + length, args.addend.at<float>(start), target, std::plus{});
    } else if (const In& term = args.source ? args.source : args.addend) {
      std::copy_n(term.at<float>(start), length, target);
    } else {
      std::fill_n(target, length, 0.0F);
    }
  });
}

}  // namespace dither::kernels
