// δ = out · d_out as an epilogue of the Hopper GEMM that makes d_out, which saves reading d_out
// again. It takes d_out as rounded, since δ has to cancel against sums of those same values.
#include "kernels/attention/hopper.h"
#include "kernels/core/reduce.cuh"
#include "kernels/matmul/main_loop.cuh"

namespace dither::kernels {
namespace {

using namespace hopper;

struct StoreWithDeltas {
  static constexpr int kInputs = 1;
  TensorMap inputs[kInputs];  // out
  TensorMap d_out;
  Out deltas;
  unsigned tokens, head_dim;

  __device__ bool reads() const { return true; }

  template <class Io>
  __device__ void operator()(Piece* sums, Corner at, Io& io) const {
    float products[kSlots] = {};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      Packed out;
      io.read(&out);
      const Packed gradient = sums[i].rounded();
      io.write(d_out, at.moved(0, i * kBox), gradient);
      each_pair([&](int pair, int slot) {
        add_dot(products[slot], out.widened(pair), gradient.widened(pair));
      });
      if (i == 1 || head_dim == kBox) finish_head(products, at.moved(0, i * kBox));
    }
  }

  __device__ void finish_head(float (&products)[kSlots], Corner at) const {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      const unsigned row = at.row + slot_row(slot);
      const Place place{row / tokens, at.col / head_dim, row % tokens};
      const float delta = lane_sum<kLanesPerRow>(products[slot]);
      if (place.batch < deltas.batch && place.row < deltas.rows && pair_col(0) == 0) {
        *deltas.at<float>(place) = delta;
      }
      products[slot] = 0;
    }
  }
};

}  // namespace

void run(const Cuda& cuda, const MatmulDeltas& args) {
  require_packs(args.kName, DType::bf16, {args.out, args.d_out});
  const Index head_dim = args.out.cols / args.deltas.rows;
  require_head_dim(args.kName, head_dim);
  launch_gemm<Factors<bf16, false, false>>(cuda, args.kName, args.tiling(), args.d_projected,
                                           args.weight,
                                           StoreWithDeltas{{map_pieces(args.out)},
                                                           map_pieces(args.d_out),
                                                           args.deltas,
                                                           static_cast<unsigned>(args.deltas.cols),
                                                           static_cast<unsigned>(head_dim)});
}

}  // namespace dither::kernels
