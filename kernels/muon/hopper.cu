// Newton-Schulz's two epilogues for the Hopper GEMM.
//
// The first rounds α·sums + β·addend to fp16, once. Below the diagonal of a symmetric result it
// stores each piece twice, the second time through a transposing stmatrix. The second ends the
// iteration: the direction is never stored, but goes in fp32 into the weights, their average and
// their bf16 copy. Those 18 bytes for each weight bound it.
#include "kernels/matmul/main_loop.cuh"
#include "kernels/muon/products.h"
#include "kernels/weights/descend.cuh"

namespace dither::kernels {
namespace {

using namespace hopper;

struct Combination {
  static constexpr int kInputs = 1;
  TensorMap inputs[kInputs];  // the addend
  float alpha, beta;
  bool has_addend;

  explicit Combination(const PolarProduct& product)
      : inputs{map_pieces(product.addend)},
        alpha(product.options.alpha),
        beta(product.options.beta),
        has_addend(product.addend) {}

  __device__ bool reads() const { return has_addend; }

  template <class Io>
  __device__ void combine(Piece& sums, Io& io) const {
    Packed addend{};
    if (has_addend) io.read(&addend);
    each_pair([&](int pair, int) {
      const float2 term = addend.widened<half>(pair);
      sums[pair] = {alpha * sums[pair].x + beta * term.x, alpha * sums[pair].y + beta * term.y};
    });
  }
};

struct Target {
  TensorMap straight, mirrored;

  explicit Target(const Out& view)
      : straight(map_pieces(view)), mirrored(map_transposed_pieces(view)) {}

  __device__ void write(PieceWriter& io, Corner at, const Piece& piece, bool twice) const {
    const Packed packed = piece.rounded<half>();
    io.write(straight, at, packed);
    if (twice) io.write_transposed(mirrored, at, packed);
  }
};

struct StoreMatrix : Combination {
  Target result, shifted;
  float shift;
  bool symmetric, has_shifted;

  template <class Io>
  __device__ void operator()(Piece* sums, Corner first, Io& io) const {
    // The squares on the diagonal are computed whole.
    const bool twice = symmetric && first.row / Tiling::kRows != first.col / Tiling::kRows;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const Corner at = first.moved(0, i * kBox);
      combine(sums[i], io);
      result.write(io, at, sums[i], twice);
      if (!has_shifted) continue;
      each_pair([&](int pair, int slot) {
        const int diagonal = at.row + slot_row(slot) - at.col - pair_col(pair);
        sums[i][pair].x += diagonal == 0 ? shift : 0;
        sums[i][pair].y += diagonal == 1 ? shift : 0;
      });
      shifted.write(io, at, sums[i], twice);
    }
  }
};

struct DescendWeights : Combination {
  TensorMap rounded;
  WeightUpdate weights;
  float scale;
  int rows, matrices;  // of each matrix, and in a layer

  template <class Io>
  __device__ void operator()(Piece* sums, Corner first, Io& io) const {
    const Descent descend(weights);
    const float rate = weights.now().muon_rate * scale;
    // Below a matrix comes the layer's next, so rows past the end are sent past all of them.
    const int above = first.row < rows ? first.batch % matrices : matrices;
    const Corner corner{first.batch / matrices, above * rows + first.row, first.col};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      combine(sums[i], io);
      const Corner at = corner.moved(0, i * kBox);
      Piece master, average;
      master.load(weights.master, at);
      if (descend.reads_average()) average.load(weights.ema, at);
      each_pair([&](int pair, int) {
        descend(master[pair].x, average[pair].x, rate * sums[i][pair].x);
        descend(master[pair].y, average[pair].y, rate * sums[i][pair].y);
      });
      io.write(rounded, at, master.rounded());
      master.store(weights.master, at);
      average.store(weights.ema, at);
    }
  }
};

}  // namespace

void run(const Cuda& cuda, const HopperPolarProduct& args) {
  const PolarProduct& p = args.product;
  require_packs(args.kName, DType::f16, {p.addend, p.result, p.shifted});
  using Straight = Factors<half, false, false>;
  if (p.weights.master) {
    require_weights(args.kName, p.weights);
    const auto rows = static_cast<int>(p.shape().rows);
    launch_gemm<Straight>(
        cuda, args.kName, args.tiling(), p.a, p.b,
        DescendWeights{Combination(p), map_pieces(p.weights.rounded), p.weights, p.scale, rows,
                       static_cast<int>(p.weights.master.rows / rows)});
    return;
  }
  const auto start = p.options.transpose_a   ? launch_gemm<Factors<half, true, false>, StoreMatrix>
                     : p.options.transpose_b ? launch_gemm<Factors<half, false, true>, StoreMatrix>
                                             : launch_gemm<Straight, StoreMatrix>;
  start(cuda, args.kName, args.tiling(), p.a, p.b,
        {Combination(p), Target(p.result), Target(p.shifted), p.shift, p.options.symmetric,
         static_cast<bool>(p.shifted)});
}

}  // namespace dither::kernels
