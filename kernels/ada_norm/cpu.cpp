#include <algorithm>
#include <array>

#include "kernels/ada_norm/math.h"
#include "kernels/core/parallel.h"

namespace dither::kernels {
namespace {

Moments row_moments(const float* row, Index width, Norm norm) {
  const float share = 1 / static_cast<float>(width);
  float sum = 0;
  if (norm.centred) {
#pragma omp simd reduction(+ : sum)
    for (Index i = 0; i < width; ++i) sum += row[i];
  }
  const float mean = sum * share;
  float squares = 0;
#pragma omp simd reduction(+ : squares)
  for (Index i = 0; i < width; ++i) squares += (row[i] - mean) * (row[i] - mean);
  return {mean, inverse_sqrt(squares * share + norm.epsilon)};
}

// Adds one token's share to `sums`, its slab's partial sums.
void token_backward(const AdaNormBackward& args, Place token, float* sums) {
  const Index width = args.d_y.cols;
  const Moments moments = *reinterpret_cast<const Moments*>(args.moments.at<float>(token));
  const float* stream = args.stream.at<float>(token);
  const float* scale = args.scale.at<float>({token.batch});
  const float* d_y = args.d_y.at<float>(token);
  float* d_x = args.d_x.at<float>(token);

  float sum = 0;
  float product = 0;
#pragma omp simd reduction(+ : sum, product)
  for (Index i = 0; i < width; ++i) {
    const float normal = moments.normalise(stream[i]);
    const float d_normal = d_y[i] * (1 + scale[i]);
    sum += d_normal;
    product += d_normal * normal;
    sums[i] += d_y[i];
    sums[width + i] += d_y[i] * normal;
  }
  const NormGradient gradient(moments.inverse_deviation, args.norm.centred, sum, product,
                              1 / static_cast<float>(width));
#pragma omp simd
  for (Index i = 0; i < width; ++i) {
    d_x[i] = gradient(moments.normalise(stream[i]), d_y[i] * (1 + scale[i]));
  }
  if (args.d_stream) {
    const float* d_stream = args.d_stream.at<float>(token);
    for (Index i = 0; i < width; ++i) d_x[i] += d_stream[i];
  }
  if (!args.branch) return;
  const float* gate = args.gate.at<float>({token.batch});
  const float* branch = args.branch.at<float>(token);
  float* d_branch = args.d_branch.at<float>(token);
#pragma omp simd
  for (Index i = 0; i < width; ++i) {
    d_branch[i] = d_x[i] * gate[i];
    sums[2 * width + i] += d_x[i] * branch[i];
  }
}

}  // namespace

void run(const Cpu&, const AdaNorm& args) {
  const Index width = args.x.cols;
  parallel_for(args.x.batch * args.x.rows, [&](Index row) {
    const Place token{row / args.x.rows, row % args.x.rows};
    const float* x = args.x.at<float>(token);
    if (args.branch) {
      const float* gate = args.gate.at<float>({token.batch});
      const float* branch = args.branch.at<float>(token);
      float* stream = args.stream.at<float>(token);
#pragma omp simd
      for (Index i = 0; i < width; ++i) stream[i] = add_gated(x[i], gate[i], branch[i]);
      x = stream;
    }
    const Moments moments = row_moments(x, width, args.norm);
    if (args.moments) *reinterpret_cast<Moments*>(args.moments.at<float>(token)) = moments;
    const float* shift = args.shift.at<float>({token.batch});
    const float* scale = args.scale.at<float>({token.batch});
    float* y = args.y.at<float>(token);
#pragma omp simd
    for (Index i = 0; i < width; ++i) y[i] = modulate(moments.normalise(x[i]), shift[i], scale[i]);
  });
}

void run(const Cpu&, const AdaNormBackward& args) {
  const Index slabs = args.partials.rows;
  parallel_for(args.partials.batch * slabs, [&](Index task) {
    const Index image = task / slabs;
    const Index first = task % slabs * args.slab_tokens();
    float* sums = args.partials.at<float>({image, task % slabs});
    std::fill_n(sums, args.partials.cols, 0.0F);
    const Index end = std::min(first + args.slab_tokens(), args.d_y.rows);
    for (Index token = first; token < end; ++token) token_backward(args, {image, token}, sums);
  });
}

void run(const Cpu&, const ModulationGradient& args) {
  const Index width = args.d_shift.cols;
  const std::array targets{args.d_shift, args.d_scale, args.d_gate};
  parallel_for(args.partials.batch, [&](Index image) {
    for (Index part = 0; part < (args.d_gate ? 3 : 2); ++part) {
      float* sum = targets.at(part).at<float>({image});
      std::fill_n(sum, width, 0.0F);
      for (Index slab = 0; slab < args.partials.rows; ++slab) {
        const float* partial = args.partials.at<float>({image, slab, part * width});
        for (Index i = 0; i < width; ++i) sum[i] += partial[i];
      }
    }
  });
}

}  // namespace dither::kernels
