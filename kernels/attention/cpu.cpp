// A task is one head of one image. It takes kQueries rows of scores at a time, so memory grows with
// the token count and not with its square.
#include <algorithm>

#include "kernels/attention/attention.h"
#include "kernels/core/parallel.h"
#include "kernels/matmul/gemm.h"

namespace dither::kernels {
namespace {

constexpr Index kQueries = 128;
constexpr float kLog2E = std::numbers::log2e_v<float>;

enum Part { kQ, kK, kV };

// Where one head's matrices lie.
struct Head {
  Index image, head, tokens, width, dim;

  Head(Index task, const Shape& out, Index head_dim)
      : image(task / (out.cols / head_dim)),
        head(task % (out.cols / head_dim)),
        tokens(out.rows),
        width(out.cols),
        dim(head_dim) {}

  float scale() const { return inverse_sqrt(static_cast<float>(dim)); }

  template <class Void>
  auto rows(const View<Void>& view, Index first, Index count, Part part = kQ) const {
    auto* start = view.template at<float>({image, first, part * width + head * dim});
    return Matrix<std::remove_pointer_t<decltype(start)>>{start, count, dim, view.row_stride};
  }
  template <class Void>
  auto all(const View<Void>& view, Part part) const {
    return rows(view, 0, tokens, part);
  }
};

// Returns the natural logarithm of the row's Σ exp.
float softmax(float* row, Index count) {
  float peak = row[0];
#pragma omp simd reduction(max : peak)
  for (Index i = 0; i < count; ++i) peak = row[i] > peak ? row[i] : peak;
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < count; ++i) {
    row[i] = expf(row[i] - peak);
    sum += row[i];
  }
  const float share = 1 / sum;
  for (Index i = 0; i < count; ++i) row[i] *= share;
  return peak + logf(sum);
}

// Turns a query's scores into weights, and the weights' gradient into the scores'.
void softmax_backward(float* row, float* d_row, Index count, float log_sum) {
  float delta = 0;
#pragma omp simd reduction(+ : delta)
  for (Index i = 0; i < count; ++i) {
    row[i] = expf(row[i] - log_sum);
    delta += row[i] * d_row[i];
  }
#pragma omp simd
  for (Index i = 0; i < count; ++i) d_row[i] = row[i] * (d_row[i] - delta);
}

Index head_count(const Shape& out, Index head_dim) { return out.batch * out.cols / head_dim; }

}  // namespace

void run(const Cpu&, const Attention& args) {
  parallel_for(head_count(args.out, args.head_dim), [&](Index task) {
    const Head h(task, args.out, args.head_dim);
    for (Index first = 0; first < h.tokens; first += kQueries) {
      const Index count = std::min(kQueries, h.tokens - first);
      const Matrix<float> weights{Cpu::scratch(count * h.tokens), count, h.tokens, h.tokens};
      gemm({weights, h.rows(args.qkv, first, count), h.all(args.qkv, kK).transposed(), h.scale()});
      for (Index i = 0; i < count; ++i) {
        const float log_sum = kLog2E * softmax(weights.at(i), h.tokens);
        if (args.log_sums) *args.log_sums.at<float>({h.image, h.head, first + i}) = log_sum;
      }
      gemm({h.rows(args.out, first, count), weights, h.all(args.qkv, kV)});
    }
  });
}

void run(const Cpu&, const AttentionBackward& args) {
  parallel_for(head_count(args.out, args.head_dim), [&](Index task) {
    const Head h(task, args.out, args.head_dim);
    const float* log_sums = args.log_sums.at<float>({h.image, h.head});
    for (Index first = 0; first < h.tokens; first += kQueries) {
      const Index count = std::min(kQueries, h.tokens - first);
      const Matrix<float> weights{Cpu::scratch(2 * count * h.tokens), count, h.tokens, h.tokens};
      const Matrix<float> d_scores = weights.part(count, 0, count, h.tokens);
      const auto q = h.rows(args.qkv, first, count);
      const auto d_out = h.rows(args.d_out, first, count);
      gemm({weights, q, h.all(args.qkv, kK).transposed(), h.scale()});
      gemm({d_scores, d_out, h.all(args.qkv, kV).transposed()});
      for (Index i = 0; i < count; ++i) {
        softmax_backward(weights.at(i), d_scores.at(i), h.tokens, log_sums[first + i] / kLog2E);
      }
      const auto so_far = [&](Part part) {
        return first == 0 ? Matrix<float>{} : h.all(args.d_qkv, part);
      };
      gemm({h.rows(args.d_qkv, first, count), d_scores, h.all(args.qkv, kK), h.scale()});
      gemm({h.all(args.d_qkv, kK), d_scores.transposed(), q, h.scale(), so_far(kK)});
      gemm({h.all(args.d_qkv, kV), weights.transposed(), d_out, 1, so_far(kV)});
    }
  });
}

}  // namespace dither::kernels
