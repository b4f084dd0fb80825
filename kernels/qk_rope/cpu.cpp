#include "kernels/core/parallel.h"
#include "kernels/qk_rope/math.h"
#include "kernels/qk_rope/qk_rope.h"

namespace dither::kernels {
namespace {

float mean_product(const float* a, const float* b, Index count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum / static_cast<float>(count);
}

// Calls body(the head's place in qk, its place in inverse_rms, its rotations).
template <class Args, class Body>
void for_each_head(const Args& args, const Body& body) {
  const In& rotations = args.rotations;
  parallel_for(args.qk.batch * args.qk.rows, [&](Index row) {
    const Index image = row / args.qk.rows;
    const Index token = row % args.qk.rows;
    for (Index head = 0; head < args.qk.cols / args.head_dim; ++head) {
      const Index col = head * args.head_dim;
      body(Place{image, token, col}, Place{image, token, head},
           rotations.at<float>({0, token, col % rotations.cols}));
    }
  });
}

}  // namespace

void run(const Cpu&, const QkRope& args) {
  const Index size = args.head_dim;
  for_each_head(args, [&](Place values, Place head, const float* turn) {
    float* u = args.qk.at<float>(values);
    const float inverse_rms = qk_inverse_rms(mean_product(u, u, size));
    if (args.inverse_rms) *args.inverse_rms.at<float>(head) = inverse_rms;
#pragma omp simd
    for (Index i = 0; i < size; i += 2) qk_rope(u[i], u[i + 1], inverse_rms, turn[i], turn[i + 1]);
  });
}

void run(const Cpu&, const QkRopeBackward& args) {
  const Index size = args.head_dim;
  for_each_head(args, [&](Place values, Place head, const float* turn) {
    const float* y = args.qk.at<float>(values);
    float* d = args.d_qk.at<float>(values);
    const float product = mean_product(y, d, size);
    const float inverse_rms = *args.inverse_rms.at<float>(head);
#pragma omp simd
    for (Index i = 0; i < size; i += 2) {
      qk_rope_gradient(d[i], d[i + 1], y[i], y[i + 1], product, inverse_rms, turn[i], turn[i + 1]);
    }
  });
}

}  // namespace dither::kernels
