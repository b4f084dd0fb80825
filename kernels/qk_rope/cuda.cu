// RMSNorm and RoPE on q and k, in place, in bf16 [images, tokens, 2·width].
//
// A thread owns a pack of q and the same pack of k, which turn by the same four angles. A head is
// 8 or 16 neighbouring lanes, so its sum is a few shuffles.
//
// Bound by memory: q and k are read and written once; backward also reads the result. The fp32
// rotations are shared by all images and stay in L2. Rounds once, on the store.
#include "kernels/core/reduce.cuh"
#include "kernels/qk_rope/math.h"
#include "kernels/qk_rope/qk_rope.h"

namespace dither::kernels {
namespace {

DITHER_PORTABLE Shape q_shape(const Shape& qk) { return {qk.batch, qk.rows, qk.cols / 2}; }

// A thread's pack of q (side 0) or of k (side 1), and that pack's head.
template <int kHeadDim>
struct Sides {
  Place q;
  Index width;

  __device__ Place values(int side) const { return {q.batch, q.row, q.col + side * width}; }
  __device__ Place head(int side) const { return {q.batch, q.row, values(side).col / kHeadDim}; }
};

template <int kHeadDim>
__device__ float head_mean(float term) {
  return lane_sum<kHeadDim / kPack>(term) / kHeadDim;
}

template <int kHeadDim>
__global__ void qk_rope_forward(DITHER_ARGS QkRope args) {
  Sides<kHeadDim> mine{.width = args.rotations.cols};
  if (!find_pack(q_shape(args.qk), mine.q)) return;
  const Pack turn = load(args.rotations.at<float>({0, mine.q.row, mine.q.col}));
  Pack packs[] = {load(args.qk.at<bf16>(mine.values(0))), load(args.qk.at<bf16>(mine.values(1)))};
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    Pack& u = packs[side];
    const float inverse_rms = qk_inverse_rms(head_mean<kHeadDim>(dot(u, u)));
#pragma unroll
    for (int i = 0; i < kPack; i += 2) qk_rope(u[i], u[i + 1], inverse_rms, turn[i], turn[i + 1]);
    store(args.qk.at<bf16>(mine.values(side)), u);
    if (args.inverse_rms && mine.q.col % kHeadDim == 0) {
      *args.inverse_rms.at<float>(mine.head(side)) = inverse_rms;
    }
  }
}

template <int kHeadDim>
__global__ void qk_rope_backward(DITHER_ARGS QkRopeBackward args) {
  Sides<kHeadDim> mine{.width = args.rotations.cols};
  if (!find_pack(q_shape(args.qk), mine.q)) return;
  const Pack turn = load(args.rotations.at<float>({0, mine.q.row, mine.q.col}));
  Pack results[2], gradients[2];
  float inverse_rms[2];
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    results[side] = load(args.qk.at<bf16>(mine.values(side)));
    gradients[side] = load(args.d_qk.at<bf16>(mine.values(side)));
    inverse_rms[side] = *args.inverse_rms.at<float>(mine.head(side));
  }
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    const Pack& y = results[side];
    Pack& d = gradients[side];
    const float product = head_mean<kHeadDim>(dot(y, d));
#pragma unroll
    for (int i = 0; i < kPack; i += 2) {
      qk_rope_gradient(d[i], d[i + 1], y[i], y[i + 1], product, inverse_rms[side], turn[i],
                       turn[i + 1]);
    }
    store(args.d_qk.at<bf16>(mine.values(side)), d);
  }
}

}  // namespace

void run(const Cuda& cuda, const QkRope& args) {
  require_packs(args.kName, DType::bf16, {args.qk});
  require_head_dim(args.kName, args.head_dim);
  launch_packs(cuda, args.head_dim == 64 ? qk_rope_forward<64> : qk_rope_forward<128>, args,
               q_shape(args.qk));
}

void run(const Cuda& cuda, const QkRopeBackward& args) {
  require_packs(args.kName, DType::bf16, {args.qk, args.d_qk});
  require_head_dim(args.kName, args.head_dim);
  launch_packs(cuda, args.head_dim == 64 ? qk_rope_backward<64> : qk_rope_backward<128>, args,
               q_shape(args.qk));
}

}  // namespace dither::kernels
