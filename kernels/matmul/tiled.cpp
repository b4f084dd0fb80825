// result = alpha · a b + beta · addend, on one core with AVX2.
//
// b is copied, a block at a time, into panels 16 columns wide, which stay in L2. Up to 6 rows of
// the result by 16 columns are summed in 12 of the 16 registers, at two FMAs a cycle, which is what
// bounds it. Unlike BLAS, it reads a where it lies and writes the result only once, and at our
// depths of 128 to 256 those passes are a tenth of the time.
#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "kernels/matmul/gemm.h"

namespace dither::kernels {
namespace {

using Four = float __attribute__((vector_size(16)));
using Eight = float __attribute__((vector_size(32)));
using Source = Matrix<const float>;

template <class Vector>
Vector load(const float* source) {
  Vector values;
  std::memcpy(&values, source, sizeof values);
  return values;
}
template <class Vector>
void store(float* target, Vector values) {
  std::memcpy(target, &values, sizeof values);
}

template <int kFrom>
Four interleave(Four a, Four b) {
  return Four{a[kFrom], b[kFrom], a[kFrom + 1], b[kFrom + 1]};
}
template <int kFrom>
Four join(Four a, Four b) {
  return Four{a[kFrom], a[kFrom + 1], b[kFrom], b[kFrom + 1]};
}

constexpr Index kDepth = 256;
constexpr Index kColumns = 128;
constexpr Index kTransposedRows = 128;  // of a, which are copied at a time if a is transposed

// A panel has room for one row more than it needs, so that panels do not all start in one cache
// set.
constexpr Index kPitch = kDepth + 1;

struct alignas(64) Panels {
  std::array<float, kPitch * kColumns> b;
  std::array<float, kPitch * kTransposedRows> a;
};

// Each kTile columns of `source` become a dense panel. The last is filled up with zeros.
void copy_to_panels(const Source& source, float* panels) {
  const Index depth = source.rows;
  const Index whole = source.cols / kTile * kTile;
  if (whole < source.cols) std::fill_n(panels + whole * kPitch, kTile * depth, 0.0F);
  if (source.is_transposed) {
    for (Index col = 0; col < source.cols; col += kTile) {
      const Index width = std::min<Index>(kTile, source.cols - col);
      transpose({source.at(0, col), width, depth, source.stride},
                {panels + col * kPitch, depth, width, kTile});
    }
    return;
  }
  for (Index k = 0; k < depth; ++k) {
    const float* row = source.at(k);
    for (Index col = 0; col < whole; col += kTile) {
      std::memcpy(panels + col * kPitch + k * kTile, row + col, kTile * sizeof(float));
    }
    std::copy(row + whole, row + source.cols, panels + whole * kPitch + k * kTile);
  }
}

// Where sums go: result = alpha · sum + beta · addend.
struct Ending {
  Matrix<float> result;
  Source addend;
  float alpha, beta;

  void finish(Index row, Index col, Eight sums) const {
    sums *= alpha;
    if (addend.data != nullptr) sums += beta * load<Eight>(addend.data + row * addend.stride + col);
    store(result.data + row * result.stride + col, sums);
  }
};

// For a tile at the right edge, which is too narrow for whole vectors.
template <class Multiply>
void through_whole_tile(const Ending& edge, const Multiply& multiply) {
  std::array<float, Index{kTile} * kTile> values{};
  const Matrix<float> whole{values.data(), kTile, kTile, kTile};
  const bool adds = edge.addend.data != nullptr;
  for (Index i = 0; adds && i < edge.result.rows; ++i)
    std::copy_n(edge.addend.at(i), edge.result.cols, whole.at(i));
  multiply({whole, adds ? Source(whole) : Source{}, edge.alpha, edge.beta});
  for (Index i = 0; i < edge.result.rows; ++i)
    std::copy_n(whole.at(i), edge.result.cols, edge.result.at(i));
}

// kRows of the result, from row `first` of `a`, which is a panel or else has its rows `stride`
// apart.
template <int kRows, bool kPanel>
[[gnu::noinline]] void multiply_rows(Index first, const float* a, Index stride, const float* b,
                                     Index depth, const Ending& ending) {
  a += kPanel ? first : first * stride;
  for (int r = 0; r < kRows; ++r)
    __builtin_prefetch(ending.result.data + (first + r) * ending.result.stride, 1);
  Eight sums[kRows][2] = {};
#pragma GCC unroll 4
  for (Index k = 0; k < depth; ++k) {
    const auto left = load<Eight>(b + k * kTile);
    const auto right = load<Eight>(b + k * kTile + 8);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      const float value = kPanel ? a[k * kTile + r] : a[r * stride + k];
      sums[r][0] += value * left;
      sums[r][1] += value * right;
    }
  }
  const Ending end = ending;  // which the stores cannot change
#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    end.finish(first + r, 0, sums[r][0]);
    end.finish(first + r, 8, sums[r][1]);
  }
}

// Up to kTile rows. Fewer than 5 at a time would leave the FMA units waiting for their own results.
template <bool kPanel, class... Operands>
void multiply_tile(Index rows, const Operands&... operands) {
  if (rows == kTile) {
    multiply_rows<6, kPanel>(0, operands...);
    multiply_rows<5, kPanel>(6, operands...);
    multiply_rows<5, kPanel>(11, operands...);
    return;
  }
  Index row = 0;
  for (; row + 4 <= rows; row += 4) multiply_rows<4, kPanel>(row, operands...);
  for (; row < rows; ++row) multiply_rows<1, kPanel>(row, operands...);
}

// A product no deeper than kDepth and no wider than kColumns.
void multiply_block(const Gemm& block, Panels& panels) {
  const auto& [result, a, b, alpha, addend, beta, diagonal] = block;
  const Index depth = a.cols;
  copy_to_panels(b, panels.b.data());
  for (Index row = 0; row < result.rows; row += kTile) {
    if (a.is_transposed && row % kTransposedRows == 0) {
      const Index count = std::min(kTransposedRows, result.rows - row);
      copy_to_panels(a.part(row, 0, count, depth).transposed(), panels.a.data());
    }
    const Index rows = std::min<Index>(kTile, result.rows - row);
    for (Index col = 0; col < std::min(result.cols, diagonal + row + rows); col += kTile) {
      const auto multiply = [&](const Ending& ending) {
        const float* panel = &panels.b[col * kPitch];
        if (block.a.is_transposed) {
          multiply_tile<true>(rows, &panels.a[row % kTransposedRows * kPitch], 0, panel, depth,
                              ending);
        } else {
          multiply_tile<false>(rows, block.a.at(row), block.a.stride, panel, depth, ending);
        }
      };
      const Index cols = std::min<Index>(kTile, result.cols - col);
      const Ending ending{result.part(row, col, rows, cols),
                          addend.data != nullptr ? addend.part(row, col, rows, cols) : addend,
                          alpha, beta};
      cols == kTile ? multiply(ending) : through_whole_tile(ending, multiply);
    }
  }
}

}  // namespace

void tiled_gemm(const Gemm& product) {
  thread_local const auto panels = std::make_unique<Panels>();
  const Index depth = product.a.cols;
  for (Index col = 0; col < product.result.cols; col += kColumns) {
    Gemm strip =
        product.part(0, col, product.result.rows, std::min(kColumns, product.result.cols - col));
    for (Index k = 0; k < depth; k += kDepth) {
      multiply_block(strip.terms(k, std::min(kDepth, depth - k)), *panels);
      strip.addend = strip.result;
      strip.beta = 1;
    }
  }
}

void transpose(Source source, Matrix<float> target) {
  const Index rows = source.rows / 4 * 4;
  const Index cols = source.cols / 4 * 4;
  for (Index i = 0; i < rows; i += 4) {
    for (Index j = 0; j < cols; j += 4) {
      const auto in = [&](Index r) {
        return load<Four>(source.data + (i + r) * source.stride + j);
      };
      const auto out = [&](Index r, Four values) {
        store(target.data + (j + r) * target.stride + i, values);
      };
      const Four ab01 = interleave<0>(in(0), in(1));
      const Four ab23 = interleave<2>(in(0), in(1));
      const Four cd01 = interleave<0>(in(2), in(3));
      const Four cd23 = interleave<2>(in(2), in(3));
      out(0, join<0>(ab01, cd01));
      out(1, join<2>(ab01, cd01));
      out(2, join<0>(ab23, cd23));
      out(3, join<2>(ab23, cd23));
    }
  }
  for (Index i = 0; i < source.rows; ++i) {
    for (Index j = i < rows ? cols : 0; j < source.cols; ++j) *target.at(j, i) = *source.at(i, j);
  }
}

}  // namespace dither::kernels
