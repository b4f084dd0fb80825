// Attention's gradients. With P = softmax(q kᵀ · scale) and δ = rowsum(out · d_out):
//
//   dS = P ∘ (d_out vᵀ − δ);   dq = scale · dS k;   dk = scale · dSᵀ q;   dv = Pᵀ d_out
//
// dq sums over keys, while dk and dv sum over queries. One kernel for all three would need atomics
// for one of the sums, and lose determinism. So there are two, and each computes P and dS: seven
// products instead of five. In the first a block owns 64 queries of one head, and in the second 64
// keys; a warp owns 16.
//
// Bound by ldmatrix and the tensor cores. P and dS are rounded to bf16 as they enter a product, and
// the gradients on their stores.
#include "kernels/attention/pipeline.cuh"

namespace dither::kernels {
namespace {

constexpr int kKept = AttentionBackward::kKeptTokens;
constexpr int kWarpRows = kKept / kAttentionWarps;

using Scores = WarpTile<kWarpRows, kStep>;

template <int kHeadDim>
struct Storage {
  SharedTile<kKept, kHeadDim> kept[2];
  Stream<kHeadDim> stream;
};

// Turns a score into its weight, and the weight's gradient into the score's.
template <int kHeadDim>
__device__ void softmax_backward(float& score, float& gradient, float log_sum, float delta) {
  score = softmax_weight<kHeadDim>(score, log_sum);
  gradient = score_gradient(score, gradient, delta);
}

// δ of one row, by the four lanes that share it.
template <int kHeadDim>
__device__ float row_delta(Rows<const bf16> out, Rows<const bf16> d_out, int row) {
  constexpr int kLanes = Scores::kLanesPerRow;
  float sum = 0;
#pragma unroll
  for (int pass = 0; pass < kHeadDim; pass += kLanes * kPack) {
    const int col = pass + lane_id() % kLanes * kPack;
    if (row < out.count) sum += dot(load(out[row] + col), load(d_out[row] + col));
  }
  return lane_sum<kLanes>(sum);
}

template <int kHeadDim>
__global__ void __launch_bounds__(kAttentionThreads)
    attention_backward_queries(DITHER_ARGS AttentionBackward args) {
  auto& shared = shared_storage<Storage<kHeadDim>>();
  auto &q = shared.kept[0], &d_out = shared.kept[1];
  const Assignment<kHeadDim, kKept> mine(args.out);
  const int warp_row = warp_id() * kWarpRows;
  q.template load_async<kAttentionThreads>(mine.kept(args.qkv, kQ));
  d_out.template load_async<kAttentionThreads>(mine.kept(args.d_out));

  float log_sum[Scores::kSlots], delta[Scores::kSlots];
#pragma unroll
  for (int slot = 0; slot < Scores::kSlots; ++slot) {
    const int query = mine.first + warp_row + Scores::row_of(slot);
    log_sum[slot] = mine.statistics(args.log_sums)[query];
    delta[slot] = row_delta<kHeadDim>(mine.all(args.out), mine.all(args.d_out), query);
    if (Scores::col_of(0) == 0) mine.statistics(args.deltas)[query] = delta[slot];
  }

  WarpTile<kWarpRows, kHeadDim> d_q;
  const auto step = [&](int first_key, const auto& k, const auto& v) {
    Scores scores, d_scores;
    add_product_transposed(scores, q, warp_row, k);
    add_product_transposed(d_scores, d_out, warp_row, v);
    mask_keys(scores, args.out.rows - first_key);
    scores.each([&](float& score, int slot, int part) {
      softmax_backward<kHeadDim>(score, d_scores(slot, part), log_sum[slot], delta[slot]);
    });
    add_product(d_q, d_scores, k);
  };
  shared.stream.run(mine.all(args.qkv, kK), mine.all(args.qkv, kV), step);

  d_q.each([](float& value, int, int) { value *= kScale<kHeadDim>; });
  store_tile(mine.kept(args.d_qkv, kQ), warp_row, d_q, q);
}

// Works on Pᵀ and dSᵀ, so that they are left operands and stay in registers. No mask is needed: a
// query past the end has d_out = 0 and δ = 0, and a key past the end is never stored.
template <int kHeadDim>
__global__ void __launch_bounds__(kAttentionThreads)
    attention_backward_keys(DITHER_ARGS AttentionBackward args) {
  auto& shared = shared_storage<Storage<kHeadDim>>();
  auto &k = shared.kept[0], &v = shared.kept[1];
  const Assignment<kHeadDim, kKept> mine(args.out);
  const int warp_row = warp_id() * kWarpRows;
  k.template load_async<kAttentionThreads>(mine.kept(args.qkv, kK));
  v.template load_async<kAttentionThreads>(mine.kept(args.qkv, kV));

  WarpTile<kWarpRows, kHeadDim> d_k, d_v;
  const auto step = [&](int first_query, const auto& q, const auto& d_out) {
    // Asked for first, so that the products hide the wait.
    float2 log_sum[kStep / 8], delta[kStep / 8];
#pragma unroll
    for (int pair = 0; pair < kStep / 8; ++pair) {
      const int query = first_query + Scores::col_of(2 * pair);
      log_sum[pair] = *reinterpret_cast<const float2*>(mine.statistics(args.log_sums) + query);
      delta[pair] = *reinterpret_cast<const float2*>(mine.statistics(args.deltas) + query);
    }
    Scores scores, d_scores;
    add_product_transposed(scores, k, warp_row, q);
    add_product_transposed(d_scores, v, warp_row, d_out);
    scores.each([&](float& score, int slot, int part) {
      const auto pick = [&](const float2* pairs) {
        return part % 2 ? pairs[part / 2].y : pairs[part / 2].x;
      };
      softmax_backward<kHeadDim>(score, d_scores(slot, part), pick(log_sum), pick(delta));
    });
    add_product(d_v, scores, d_out);
    add_product(d_k, d_scores, q);
  };
  shared.stream.run(mine.all(args.qkv, kQ), mine.all(args.d_out), step);

  d_k.each([](float& value, int, int) { value *= kScale<kHeadDim>; });
  store_tile(mine.kept(args.d_qkv, kK), warp_row, d_k, k);
  store_tile(mine.kept(args.d_qkv, kV), warp_row, d_v, v);
}

template <int kHeadDim>
void launch_backward(const Cuda& cuda, const AttentionBackward& args) {
  // The first leaves δ for the second.
  for (auto kernel : {attention_backward_queries<kHeadDim>, attention_backward_keys<kHeadDim>}) {
    launch(cuda, kernel, args, Assignment<kHeadDim, kKept>::blocks(args.out), kAttentionThreads,
           sizeof(Storage<kHeadDim>));
  }
}

}  // namespace

void run(const Cuda& cuda, const AttentionBackward& args) {
  require_packs(args.kName, DType::bf16, {args.qkv, args.out, args.d_out, args.d_qkv});
  require_head_dim(args.kName, args.head_dim);
  args.head_dim == 64 ? launch_backward<64>(cuda, args) : launch_backward<128>(cuda, args);
}

}  // namespace dither::kernels
