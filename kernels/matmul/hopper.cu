// The two plainest epilogues of main_loop.cuh. The first rounds once, on its store; the second
// never.
#include "kernels/matmul/hopper.h"
#include "kernels/matmul/main_loop.cuh"

namespace dither::kernels {
namespace {

using namespace hopper;

struct StoreRounded {
  static constexpr int kInputs = 0;
  TensorMap result;
  float alpha;

  __device__ void operator()(Piece* sums, Corner at, PieceWriter& io) const {
#pragma unroll
    for (int i = 0; i < 2; ++i) io.write(result, at.moved(0, i * kBox), sums[i].rounded(alpha));
  }
};

// It follows a sum over thousands of tokens, so staging would gain nothing.
struct StoreFp32 {
  static constexpr int kInputs = 0;
  In addend;
  Out result;
  float alpha;

  __device__ void operator()(Piece* sums, Corner at, PieceWriter&) const {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const Corner corner = at.moved(0, i * kBox);
      Piece piece;
      if (addend) piece.load(addend, corner);
      each_pair([&](int pair, int) {
        piece[pair].x += alpha * sums[i][pair].x;
        piece[pair].y += alpha * sums[i][pair].y;
      });
      piece.store(result, corner);
    }
  }
};

}  // namespace

void run(const Cuda& cuda, const HopperMatmul& args) {
  require_packs(args.kName, DType::bf16, {args.result});
  const auto start = args.transpose_b ? launch_gemm<Factors<bf16, false, true>, StoreRounded>
                                      : launch_gemm<Factors<bf16, false, false>, StoreRounded>;
  start(cuda, args.kName, args.tiling(), args.a, args.b, {map_pieces(args.result), args.alpha});
}

void run(const Cuda& cuda, const HopperWeightGradient& args) {
  require_packs(args.kName, DType::f32, {args.addend, args.result});
  launch_gemm<Factors<bf16, true, false>>(cuda, args.kName, args.tiling(), args.a, args.b,
                                          StoreFp32{args.addend, args.result, args.alpha});
}

}  // namespace dither::kernels
