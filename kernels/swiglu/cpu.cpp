#include "kernels/core/parallel.h"
#include "kernels/swiglu/math.h"
#include "kernels/swiglu/swiglu.h"

namespace dither::kernels {

void run(const Cpu&, const Swiglu& args) {
  const Index width = args.y.cols;
  for_each_slice(args.y, [&](Place start, Index length) {
    const float* x = args.x.at<float>(start);
    float* y = args.y.at<float>(start);
#pragma omp simd
    for (Index i = 0; i < length; ++i) y[i] = swiglu(x[i], x[width + i]);
  });
}

void run(const Cpu&, const SwigluBackward& args) {
  const Index width = args.d_y.cols;
  for_each_slice(args.d_y, [&](Place start, Index length) {
    const float* x = args.x.at<float>(start);
    const float* d_y = args.d_y.at<float>(start);
    float* d_x = args.d_x.at<float>(start);
#pragma omp simd
    for (Index i = 0; i < length; ++i) {
      swiglu_gradient(x[i], x[width + i], d_y[i], d_x[i], d_x[width + i]);
    }
  });
}

}  // namespace dither::kernels
