// Each thread gets whole matrices or a part of one, and multiplies by itself. Parts are ranges of
// rows wherever there are enough: the other kernels share out tokens in the same way, so a core
// finds its rows in its own cache.
#include <omp.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "kernels/core/parallel.h"
#include "kernels/matmul/gemm.h"
#include "kernels/matmul/matmul.h"

namespace dither::kernels {
namespace {

// Every part copies all that it needs of b, which fewer rows than this would not repay.
constexpr Index kLeastRows = 64;

struct Range {
  Index first, count;
};

// Part `number` of `parts`, in whole blocks. Rows further down a triangle are longer, so fewer.
Range share(Index length, Index parts, Index number, Index block, bool triangle = false) {
  const auto edge = [&](Index i) {
    const double fraction = static_cast<double>(i) / static_cast<double>(parts);
    const auto blocks = static_cast<double>(ceil_div(length, block));
    return std::min(length,
                    block * std::lround(blocks * (triangle ? std::sqrt(fraction) : fraction)));
  };
  return {edge(number), edge(number + 1) - edge(number)};
}

// Copies what these rows have left of the diagonal to its place above it.
void mirror(Matrix<float> square, Range rows) {
  for (Index row = rows.first; row < rows.first + rows.count; row += kTile) {
    const Index count = std::min<Index>(kTile, square.rows - row);
    for (Index col = 0; col < row; col += kTile) {
      transpose(square.part(row, col, count, kTile), square.part(col, row, kTile, count));
    }
    for (Index i = row; i < row + count; ++i) {
      for (Index j = row; j < i; ++j) *square.at(j, i) = *square.at(i, j);
    }
  }
}

Gemm member_of(const Matmul& args, Index member) {
  const auto read = [member](const In& view, bool transposed = false) {
    const float* data = view ? view.at<float>({member}) : nullptr;
    return Matrix<const float>{data, view.rows, view.cols, view.row_stride}.transposed(transposed);
  };
  const MatmulOptions& options = args.options;
  const Out& result = args.result;
  return {{result.at<float>({member}), result.rows, result.cols, result.row_stride},
          read(args.a, options.transpose_a),
          read(args.b, options.transpose_b),
          options.alpha,
          read(args.addend),
          options.beta,
          options.symmetric ? 0 : Gemm().diagonal};
}

void multiply_part(const Gemm& whole, Range rows, Range cols) {
  if (rows.count == 0 || cols.count == 0) return;
  gemm(whole.part(rows.first, cols.first, rows.count, cols.count));
  if (whole.diagonal == 0) mirror(whole.result, rows);
}

// For a weight's gradient, whose depth counts tokens: each thread sums over its own, and only the
// sums pass between cores.
void multiply_by_depth(const Gemm& whole, Index parts) {
  const Index rows = whole.result.rows;
  const Index cols = whole.result.cols;
  const Matrix<float> sums{Cpu::scratch((parts - 1) * rows * cols), (parts - 1) * rows, cols, cols};
  parallel_for(parts, [&](Index number) {
    const Range depth = share(whole.a.cols, parts, number, 1);
    Gemm part = whole.terms(depth.first, depth.count);
    if (number > 0) {
      part.result = sums.part((number - 1) * rows, 0, rows, cols);
      part.addend = {};
    }
    gemm(part);
  });
  parallel_for(rows, [&](Index row) {
    float* result = whole.result.at(row);
    for (Index i = row; i < sums.rows; i += rows)
      std::transform(result, result + cols, sums.at(i), result, std::plus{});
  });
}

}  // namespace

double Matmul::flops(const Cpu&) const {
  if (!options.symmetric) return needed_flops();
  const auto blocks = static_cast<double>(ceil_div(result.rows, gemm_block()));
  return needed_flops() * (blocks + 1) / (2 * blocks);
}

void run(const Cpu&, const Matmul& args) {
  const Shape& shape = args.result;
  const bool symmetric = args.options.symmetric;
  const Index threads = omp_get_max_threads();
  const bool deep = args.options.transpose_a &&
                    args.a.rows >= threads * std::max(kLeastRows, std::min(shape.rows, shape.cols));
  if (deep && threads > 1 && shape.batch == 1 && !symmetric)
    return multiply_by_depth(member_of(args, 0), threads);

  const Index parts = threads / std::gcd(threads, shape.batch);
  Index row_parts = parts;
  while (row_parts > 1 && (parts % row_parts != 0 || shape.rows < row_parts * kLeastRows))
    --row_parts;
  const Index col_parts = symmetric ? 1 : parts / row_parts;

  parallel_for(shape.batch * row_parts * col_parts, [&](Index task) {
    const Range rows = share(shape.rows, row_parts, task / col_parts % row_parts,
                             symmetric ? gemm_block() : kTile, symmetric);
    const Range cols = symmetric ? Range{0, rows.first + rows.count}
                                 : share(shape.cols, col_parts, task % col_parts, kTile);
    multiply_part(member_of(args, task / col_parts / row_parts), rows, cols);
  });
}

}  // namespace dither::kernels
