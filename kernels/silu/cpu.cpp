#include "kernels/core/parallel.h"
#include "kernels/silu/math.h"
#include "kernels/silu/silu.h"

namespace dither::kernels {

void run(const Cpu&, const Silu& args) {
  for_each_slice(args.x, [&](Place start, Index length) {
    const float* x = args.x.at<float>(start);
    float* y = args.y.at<float>(start);
#pragma omp simd
    for (Index i = 0; i < length; ++i) y[i] = silu(x[i]).value;
  });
}

void run(const Cpu&, const SiluBackward& args) {
  for_each_slice(args.x, [&](Place start, Index length) {
    const float* x = args.x.at<float>(start);
    const float* d_y = args.d_y.at<float>(start);
    float* d_x = args.d_x.at<float>(start);
#pragma omp simd
    for (Index i = 0; i < length; ++i) d_x[i] = d_y[i] * silu(x[i]).slope;
  });
}

}  // namespace dither::kernels
