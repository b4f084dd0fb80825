// out = softmax(q kᵀ / √head_dim) v, as in FlashAttention-2 (Dao, arXiv 2307.08691).
//
// A block owns 128 queries of one head and a warp 32 of them, so each fragment of k or v that it
// loads feeds two rows of mma tiles. Keys and values stream past. A row keeps its largest score so
// far and its sum of weights, and rescales its output when the largest changes.
//
// At 256 tokens the floor is the traffic of q, k, v and out; longer rows are bound by the tensor
// cores and by ldmatrix. Weights are rounded to bf16 before they meet v, and the output on its
// store. Scores and sums are fp32.
#include "kernels/attention/pipeline.cuh"

namespace dither::kernels {
namespace {

constexpr int kQueries = Attention::kKeptTokens;
constexpr int kWarpQueries = kQueries / kAttentionWarps;

template <int kHeadDim>
struct Storage {
  SharedTile<kQueries, kHeadDim> q;
  Stream<kHeadDim> keys_and_values;
};

template <int kHeadDim>
__global__ void __launch_bounds__(kAttentionThreads) attention_forward(DITHER_ARGS Attention args) {
  using Scores = WarpTile<kWarpQueries, kStep>;
  constexpr int kSlots = Scores::kSlots;
  constexpr float kToLog2 = kScaleLog2<kHeadDim>;

  auto& shared = shared_storage<Storage<kHeadDim>>();
  const Assignment<kHeadDim, kQueries> mine(args.out);
  const int warp_row = warp_id() * kWarpQueries;
  shared.q.template load_async<kAttentionThreads>(mine.kept(args.qkv, kQ));

  WarpTile<kWarpQueries, kHeadDim> out;
  float peak[kSlots], sum[kSlots] = {};  // a lane's part of the sum, until the end
#pragma unroll
  for (float& value : peak) value = -INFINITY;

  const auto step = [&](int first_key, const auto& k, const auto& v) {
    Scores scores;
    add_product_transposed(scores, shared.q, warp_row, k);
    mask_keys(scores, args.out.rows - first_key);

    float largest[kSlots] = {}, decay[kSlots];
    scores.each([&](float score, int slot, int part) {
      largest[slot] = part == 0 ? score : fmaxf(largest[slot], score);
    });
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      const float raised =
          fmaxf(peak[slot], kToLog2 * lane_max<Scores::kLanesPerRow>(largest[slot]));
      decay[slot] = ptx::exp2(peak[slot] - raised);
      peak[slot] = raised;
      sum[slot] *= decay[slot];
    }
    scores.each([&](float& score, int slot, int) {
      score = softmax_weight<kHeadDim>(score, peak[slot]);
      sum[slot] += score;
    });
    out.each([&](float& value, int slot, int) { value *= decay[slot]; });
    add_product(out, scores, v);
  };
  shared.keys_and_values.run(mine.all(args.qkv, kK), mine.all(args.qkv, kV), step);

  float* log_sums = mine.statistics(args.log_sums) + mine.first + warp_row;
  float share[kSlots];
#pragma unroll
  for (int slot = 0; slot < kSlots; ++slot) {
    const float whole = lane_sum<Scores::kLanesPerRow>(sum[slot]);
    share[slot] = __fdividef(1, whole);
    if (args.log_sums && Scores::col_of(0) == 0) {
      log_sums[Scores::row_of(slot)] = peak[slot] + __log2f(whole);
    }
  }
  out.each([&](float& value, int slot, int) { value *= share[slot]; });
  store_tile(mine.kept(args.out), warp_row, out, shared.q);
}

template <int kHeadDim>
void launch_forward(const Cuda& cuda, const Attention& args) {
  launch(cuda, attention_forward<kHeadDim>, args, Assignment<kHeadDim, kQueries>::blocks(args.out),
         kAttentionThreads, sizeof(Storage<kHeadDim>));
}

}  // namespace

void run(const Cuda& cuda, const Attention& args) {
  require_packs(args.kName, DType::bf16, {args.qkv, args.out});
  require_head_dim(args.kName, args.head_dim);
  args.head_dim == 64 ? launch_forward<64>(cuda, args) : launch_forward<128>(cuda, args);
}

}  // namespace dither::kernels
