// RMSNorm and RoPE as an epilogue of the Hopper GEMM. Two pieces are one head or two, and four
// lanes hold a row of them, so a norm is two shuffles. A lane's pairs are the pairs that RoPE
// turns. The rotations come from L2. Rounds once, on the store.
#include "kernels/core/reduce.cuh"
#include "kernels/matmul/main_loop.cuh"
#include "kernels/qk_rope/hopper.h"
#include "kernels/qk_rope/math.h"

namespace dither::kernels {
namespace {

using namespace hopper;

struct NormaliseAndRotate {
  static constexpr int kInputs = 0;
  TensorMap qkv;
  In rotations;
  Out inverse_rms;
  unsigned tokens, width, head_dim;

  __device__ void operator()(Piece* sums, Corner at, PieceWriter& io) const {
    // 2·width is a multiple of 128, so the two pieces are never one of k and one of v.
    if (at.col < 2 * width) apply(sums, at);
#pragma unroll
    for (int i = 0; i < 2; ++i) io.write(qkv, at.moved(0, i * kBox), sums[i].rounded());
  }

  __device__ void apply(Piece* sums, Corner at) const {
    float squares[2][kSlots] = {};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      each_pair(
          [&](int pair, int slot) { add_dot(squares[i][slot], sums[i][pair], sums[i][pair]); });
    }
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const unsigned col = at.col + i * kBox;
      float scale[kSlots];
      const float* turns[kSlots];
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) {
        const unsigned row = at.row + slot_row(slot);
        const float own = head_dim == kBox ? squares[i][slot] / kBox
                                           : (squares[0][slot] + squares[1][slot]) / (2 * kBox);
        scale[slot] = qk_inverse_rms(lane_sum<kLanesPerRow>(own));
        turns[slot] = rotations.at<float>({0, row % tokens, col < width ? col : col - width});
        if (inverse_rms && row < inverse_rms.rows && pair_col(0) == 0) {
          *inverse_rms.at<float>({0, row, col / head_dim}) = scale[slot];
        }
      }
      each_pair([&](int pair, int slot) {
        const float2 turn = load_pair(turns[slot] + pair_col(pair));
        qk_rope(sums[i][pair].x, sums[i][pair].y, scale[slot], turn.x, turn.y);
      });
    }
  }
};

}  // namespace

void run(const Cuda& cuda, const MatmulQkRope& args) {
  require_packs(args.kName, DType::bf16, {args.qkv});
  require_head_dim(args.kName, args.head_dim);
  launch_gemm<Factors<bf16, false, true>>(
      cuda, args.kName, args.tiling(), args.x, args.weight,
      NormaliseAndRotate{map_pieces(args.qkv), args.rotations, args.inverse_rms,
                         static_cast<unsigned>(args.rotations.rows),
                         static_cast<unsigned>(args.rotations.cols),
                         static_cast<unsigned>(args.head_dim)});
}

}  // namespace dither::kernels
