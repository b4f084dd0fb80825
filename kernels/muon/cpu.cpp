#include <numeric>

#include "kernels/core/parallel.h"
#include "kernels/muon/math.h"
#include "kernels/weights/descend.h"

namespace dither::kernels {

void run(const Cpu&, const MuonMomentum& args) {
  const MomentumRule rule(args);
  sum_each_slice(args.gradient, args.partials, [&](Place start, Index length) {
    const float* gradient = args.gradient.at<float>(start);
    float* momentum = args.momentum.at<float>(start);
    float* x = args.x.at<float>(start);
    if (args.gradient_squares) {
      const Index row = start.batch * args.x.rows + start.row;
      args.gradient_squares.at<float>()[row * args.partials.cols + start.col / kSlice] =
          sum_of_squares(gradient, length);
    }
    float squares = 0;
#pragma omp simd reduction(+ : squares)
    for (Index i = 0; i < length; ++i) {
      x[i] = rule.step(gradient[i], momentum[i]);
      squares += x[i] * x[i];
    }
    const float share = 1 / divisor(squares);
    for (Index i = 0; i < length; ++i) x[i] *= share;
    return squares;
  });
}

void run(const Cpu&, const MuonNormalise& args) {
  for_each_slice(args.x, [&](Place start, Index length) {
    const float* partials = args.partials.at<float>({0, start.batch * args.x.rows + start.row});
    const float share = divisor(partials[start.col / kSlice]) /
                        divisor(std::accumulate(partials, partials + args.partials.cols, 0.0F));
    float* x = args.x.at<float>(start);
    for (Index i = 0; i < length; ++i) x[i] *= share;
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
