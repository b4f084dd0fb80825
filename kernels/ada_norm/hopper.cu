// The residual addition and the norm as an epilogue of the Hopper GEMM. Their traffic then hides
// behind the next tile's product, and up to a width of 256, where four lanes hold a whole row, the
// stream is never read back. It rounds where cuda.cu does: the branch, the stream, and y.
#include "kernels/ada_norm/hopper.h"
#include "kernels/ada_norm/math.h"
#include "kernels/core/reduce.cuh"
#include "kernels/matmul/main_loop.cuh"

namespace dither::kernels {
namespace {

using namespace hopper;

struct AddBranch {
  static constexpr int kInputs = 1;
  TensorMap inputs[kInputs];  // x
  TensorMap branch, stream;
  In gate;
  unsigned tokens;
  bool keeps_branch;

  __device__ bool reads() const { return true; }

  // The values that each row's image has in a piece's columns. Past an edge, those of the last.
  __device__ Packed per_image(const In& view, Corner at) const {
    const std::uint32_t* rows[kSlots];
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      const int image =
          min((at.row + slot_row(slot)) / tokens, static_cast<unsigned>(view.batch) - 1);
      const int col = min(at.col, static_cast<int>(view.cols) - kBox) + pair_col(0);
      rows[slot] = reinterpret_cast<const std::uint32_t*>(view.at<bf16>({image, 0, col}));
    }
    Packed values;
    each_pair([&](int pair, int slot) {
      values[pair] = __ldg(rows[slot] + pair / kSlots * kLanesPerRow);
    });
    return values;
  }

  // Leaves the rounded stream in `sums`.
  template <class Io>
  __device__ void operator()(Piece* sums, Corner first, Io& io) const {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const Corner at = first.moved(0, i * kBox);
      const Packed gates = per_image(gate, at), addend = sums[i].rounded();
      if (keeps_branch) io.write(branch, at, addend);
      Packed x;
      io.read(&x);
      each_pair([&](int pair, int) {
        const float2 old = x.widened(pair), g = gates.widened(pair), b = addend.widened(pair);
        x[pair] = round_pair<bf16>(add_gated(old.x, g.x, b.x), add_gated(old.y, g.y, b.y));
        sums[i][pair] = x.widened(pair);
      });
      io.write(stream, at, x);
    }
  }
};

struct AddAndNormalise : AddBranch {
  TensorMap y;
  In shift, scale;
  Out moments;
  Norm norm;

  // Columns past the edge hold zeros, and add nothing.
  __device__ void finish_rows(Piece (&stream)[kWarpPieces], Corner first, PieceWriter& io) const {
    float sum[kSlots] = {}, squares[kSlots] = {};
#pragma unroll
    for (const Piece& piece : stream) {
      each_pair([&](int pair, int slot) {
        sum[slot] += piece[pair].x + piece[pair].y;
        add_dot(squares[slot], piece[pair], piece[pair]);
      });
    }
    Moments rows[kSlots];
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      rows[slot] =
          moments_from_sums(lane_sum<kLanesPerRow>(sum[slot]),
                            lane_sum<kLanesPerRow>(squares[slot]), 1.0F / shift.cols, norm);
      const int row = first.row + slot_row(slot);
      if (moments && row < moments.rows && pair_col(0) == 0) {
        *reinterpret_cast<Moments*>(moments.at<float>({0, row})) = rows[slot];
      }
    }
#pragma unroll
    for (int i = 0; i < kWarpPieces; ++i) {
      const Corner at = first.moved(0, i * kBox);
      const Packed shifts = per_image(shift, at), scales = per_image(scale, at);
      each_pair([&](int pair, int slot) {
        const float2 a = shifts.widened(pair), b = scales.widened(pair), value = stream[i][pair];
        stream[i][pair] = {modulate(rows[slot].normalise(value.x), a.x, b.x),
                           modulate(rows[slot].normalise(value.y), a.y, b.y)};
      });
      io.write(y, at, stream[i].rounded());
    }
  }
};

}  // namespace

void run(const Cuda& cuda, const MatmulResidual& args) {
  require_packs(args.kName, DType::bf16,
                {args.x, args.gate, args.branch, args.stream, args.shift, args.scale, args.y});
  require_that(args.kName, args.x.cols % kBox == 0, "the width is not a multiple of 64");
  using Form = Factors<bf16, false, true>;
  const AddBranch add{{map_pieces(args.x)},
                      map_pieces(args.branch),
                      map_pieces(args.stream),
                      args.gate,
                      static_cast<unsigned>(args.x.rows / args.gate.batch),
                      static_cast<bool>(args.branch)};
  if (!args.y)
    return launch_gemm<Form>(cuda, args.kName, args.tiling(), args.input, args.weight, add);
  require_that(args.kName, args.schedule == Schedule::wide && args.x.cols <= args.kMostNormWidth,
               "a row does not fit in one tile");
  launch_scheduled<Schedule::wide, Form>(
      cuda, args.kName, args.tiling(), args.input, args.weight,
      AddAndNormalise{add, map_pieces(args.y), args.shift, args.scale, args.moments, args.norm});
}

}  // namespace dither::kernels
