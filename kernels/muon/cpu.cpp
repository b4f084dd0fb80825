#include "kernels/core/parallel.h"
#include "kernels/muon/math.h"
#include "kernels/weights/descend.h"

namespace dither::kernels {

void run(const Cpu&, const MuonMomentum& args) {
  const float beta = args.beta;
  sum_each_slice(args.gradient, args.partials, [&](Place start, Index length) {
    const float* gradient = args.gradient.at<float>(start);
    float* momentum = args.momentum.at<float>(start);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index i = 0; i < length; ++i) {
      momentum[i] = with_momentum(gradient[i], momentum[i], beta);
      const float u = with_momentum(gradient[i], momentum[i], beta);
      sum += u * u;
    }
    return sum;
  });
}

void run(const Cpu&, const MuonNormalise& args) {
  const float beta = args.beta;
  for_each_slice(args.x, [&](Place start, Index length) {
    const float* gradient = args.gradient.at<float>(start);
    const float* momentum = args.momentum.at<float>(start);
    const float share = inverse_norm(args, start);
    float* x = args.x.at<float>(start);
    for (Index i = 0; i < length; ++i) x[i] = with_momentum(gradient[i], momentum[i], beta) * share;
  });
}

void run(const Cpu&, const AddDiagonal& args) {
  const float value = args.value;
  for_each_slice(args.x, [&](Place start, Index length) {
    const float* x = args.x.at<float>(start);
    float* result = args.result.at<float>(start);
    const Index diagonal = start.row - start.col;
    for (Index i = 0; i < length; ++i) result[i] = x[i] + (i == diagonal ? value : 0);
  });
}

void run(const Cpu&, const MuonApply& args) {
  const float rate = args.weights.now().muon_rate * args.scale;
  for_each_slice(args.direction, [&](Place start, Index length) {
    const float* direction = args.direction.at<float>(start);
    descend(args.weights, start, length, [&](Index i) { return rate * direction[i]; });
  });
}

}  // namespace dither::kernels
