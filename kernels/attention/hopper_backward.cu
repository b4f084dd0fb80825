// Attention's gradients for up to 256 tokens, carried on through RoPE and the norms of q and k.
// backward.cu has the formulas. Here they take five products, and still no atomics.
//
// A cluster works through heads, and each of its four warpgroups owns 64 tokens. First as keys: q
// and d_out stream past in chunks, loaded once for both blocks, and it sums dk and dv. It posts
// each chunk's dS to the inbox of the warpgroup that owns those tokens, in this block or the other.
// Then as queries: its inbox now has dS against all keys, so dq is one product.
//
// Bound by memory. Every operand leaves DRAM once; q is read again, microseconds later, from L2. P
// and dS are rounded to bf16 as they enter a product, and the gradients on their stores.
#include "kernels/attention/hopper.h"
#include "kernels/attention/softmax.cuh"
#include "kernels/core/hopper/roles.cuh"
#include "kernels/core/hopper/staging.cuh"
#include "kernels/core/hopper/wgmma.cuh"
#include "kernels/core/reduce.cuh"
#include "kernels/qk_rope/math.h"

namespace dither::kernels {
namespace {

using namespace hopper;

constexpr int kChunks = kShortTokens / kBox;
constexpr int kStages = 2;
static_assert(kChunks == kPair * kConsumers);

struct Params {
  TensorMap qkv, d_out, log_sums, deltas, d_qkv;
  In q, rotations, inverse_rms;
  unsigned heads, all_heads;

  __device__ static unsigned first() { return blockIdx.x / kPair; }
  __device__ static unsigned stride() { return gridDim.x / kPair; }
};

// dSᵀ for 64 queries, as the 8 × 8 matrices that its writers hold: a word from each lane. A warp's
// 16 keys follow the previous warp's.
struct alignas(1024) Inbox {
  std::uint32_t words[kChunks * kGroupWarps][kPairs][kWarp];

  __device__ void post(int rank, int sender, Packed& d_scores) {
    const std::uint32_t first = address_in_block(&words[sender][0][lane_id()], rank);
    each_pair([&](int pair, int) {
      asm volatile("st.shared::cluster.b32 [%0], %1;" ::"r"(first + pair * kWarp * 4),
                   "r"(d_scores[pair])
                   : "memory");
    });
  }

  // A warp's 16 queries, turned back into rows. Its four matrices from a sender are neighbours.
  __device__ void read(int warp, Packed (&d_scores)[kChunks]) {
    const int matrix = lane_id() / 8;
    const int pair = 4 * (warp % kGroupWarps) + matrix % 2 * 2 + matrix / 2;
#pragma unroll
    for (int sender = 0; sender < kChunks * kGroupWarps; ++sender) {
      ptx::ldmatrix_transposed(d_scores[sender / kGroupWarps].words[sender % kGroupWarps],
                               &words[sender][pair][lane_id() % 8 * 4]);
    }
  }
};

template <int kHeadDim>
struct Backward {
  static constexpr int kAcross = kHeadDim / kBox;
  using Gradient = Piece[kAcross];

  struct Storage {
    Box k[kAcross][kChunks], v[kConsumers][kAcross];
    Box q[kStages][kAcross], d_out[kStages][kAcross];
    Inbox inboxes[kConsumers];
    float log_sums[kStages][kBox], deltas[kStages][kBox];
    Handover has_k, has_v, has_stage[kStages];
    Barrier inboxes_full, inboxes_empty;

    __device__ void init_barriers() {
      has_k.init(kChunks);
      has_v.init(kConsumerWarps);
      for (Handover& stage : has_stage) stage.init(kChunks);
      inboxes_full.init(kPair * kConsumerWarps);
      inboxes_empty.init(kPair * kConsumerWarps);
    }
  };

  struct Head {
    int image, number, heads;

    __device__ Head(const Params& params, unsigned index)
        : image(index / params.heads), number(index % params.heads), heads(params.heads) {}
    __device__ Corner corner(Part part, int token) const {
      return {image, token, (part * heads + number) * kHeadDim};
    }
  };

  __device__ static void load_queries(const Params& params, Storage& shared, Head head, int chunk,
                                      int use) {
    const int stage = chunk % kStages;
    Handover& handover = shared.has_stage[stage];
    handover.claim(use * (kChunks / kStages) + chunk / kStages,
                   2 * (sizeof shared.q[0] + sizeof shared.deltas[0]));
    const bool first = block_rank() == 0;
#pragma unroll
    for (int i = 0; i < kAcross; ++i) {
      load_box_for_pair(&(first ? shared.q : shared.d_out)[stage][i],
                        first ? params.qkv : params.d_out,
                        head.corner(kQ, chunk * kBox).moved(0, i * kBox), handover.full);
    }
    load_box_for_pair((first ? shared.log_sums : shared.deltas)[stage],
                      first ? params.log_sums : params.deltas,
                      {head.image, head.number, chunk * kBox}, handover.full);
  }

  // Calls visit(group, chunk, box across, corner) for this block's part of k or v.
  template <class Visit>
  __device__ static void each_own_box(Head head, Part part, Visit visit) {
#pragma unroll 1
    for (int group = 0; group < kConsumers; ++group) {
      const int chunk = block_rank() * kConsumers + group;
#pragma unroll
      for (int i = 0; i < kAcross; ++i) {
        visit(group, chunk, i, head.corner(part, chunk * kBox).moved(0, i * kBox));
      }
    }
  }

  __device__ static void produce(const Params& params, Storage& shared) {
    for (unsigned index = params.first(), use = 0; index < params.all_heads;
         index += params.stride(), ++use) {
      const Head head(params, index);
      // In the order in which they fall free. k is last, so it comes as far as L2 beforehand.
      each_own_box(head, kK, [&](int, int, int, Corner at) { prefetch_box(params.qkv, at); });
      load_queries(params, shared, head, 0, use);
      shared.has_v.claim(use, sizeof shared.v);
      each_own_box(head, kV, [&](int group, int, int i, Corner at) {
        load_box(&shared.v[group][i], params.qkv, at, shared.has_v.full);
      });
      load_queries(params, shared, head, 1, use);
      shared.has_k.claim(use, sizeof shared.k);
      each_own_box(head, kK, [&](int, int chunk, int i, Corner at) {
        load_box_for_pair(&shared.k[i][chunk], params.qkv, at, shared.has_k.full);
      });
#pragma unroll 1
      for (int chunk = kStages; chunk < kChunks; ++chunk) {
        load_queries(params, shared, head, chunk, use);
      }
    }
  }

  // A warp's work on one head.
  struct Worker {
    const Params& params;
    Storage& shared;
    Head head;
    int warp, use;

    __device__ int group() const { return warp / kGroupWarps; }
    __device__ int own_chunk() const { return block_rank() * kConsumers + group(); }
    __device__ int first_token() const {
      return (block_rank() * kConsumerWarps + warp) * kPieceRows;
    }

    // Works on Pᵀ and dSᵀ, so that they are left operands and stay in registers. A query past the
    // end has d_out = 0 and δ = 0, and a key past the end has k = 0 and is never stored.
    __device__ void meet_queries(int chunk, Gradient& d_k, Gradient& d_v) const {
      using Along = Operand<Sum::along_rows>;
      using Down = Operand<Sum::down_columns>;
      const int stage = chunk % kStages;
      Piece scores[1], d_scores[1];
      shared.has_stage[stage].full.wait(use * (kChunks / kStages) + chunk / kStages);
      begin_products(scores, d_scores);
#pragma unroll
      for (int i = 0; i < kAcross; ++i) {
        add_product<1>(scores, Along(&shared.k[i][own_chunk()]), Along(&shared.q[stage][i]));
      }
      commit_products();
#pragma unroll
      for (int i = 0; i < kAcross; ++i) {
        add_product<1>(d_scores, Along(&shared.v[group()][i]), Along(&shared.d_out[stage][i]));
      }
      commit_products();

      wait_for_products<1>(scores);
      Piece& p = scores[0];
      each_pair([&](int pair, int) {
        const float2 log_sum = load_pair(&shared.log_sums[stage][pair_col(pair)]);
        p[pair] = {softmax_weight<kHeadDim>(p[pair].x, log_sum.x),
                   softmax_weight<kHeadDim>(p[pair].y, log_sum.y)};
      });
      wait_for_products<0>(d_scores);
      Piece& d = d_scores[0];
      each_pair([&](int pair, int) {
        const float2 delta = load_pair(&shared.deltas[stage][pair_col(pair)]);
        d[pair] = {score_gradient(p[pair].x, d[pair].x, delta.x),
                   score_gradient(p[pair].y, d[pair].y, delta.y)};
      });

      Packed left[] = {p.rounded(), d.rounded()};
      begin_products(d_k, d_v, left);
      add_product(d_v, left[0], Down(shared.d_out[stage]));
      add_product(d_k, left[1], Down(shared.q[stage]));
      commit_products();
      if (chunk == 0) shared.inboxes_empty.wait(use - 1);
      shared.inboxes[chunk % kConsumers].post(chunk / kConsumers, first_token() / kPieceRows,
                                              left[1]);
      wait_for_products<0>(d_k, d_v);
      release_in_pair(shared.has_stage[stage], warp);
    }

    // Also gives k back, and keeps the warp's own rows of it.
    __device__ void sum_over_keys(Gradient& d_q, Packed (&k)[kAcross]) const {
      Packed d_scores[kChunks];
      shared.inboxes_full.wait_for_published(use);
      shared.inboxes[group()].read(warp, d_scores);
      begin_products(d_q, d_scores);
#pragma unroll
      for (int keys = 0; keys < kChunks; ++keys) {
        add_product(d_q, d_scores[keys], Operand<Sum::down_columns>(&shared.k[0][keys], kChunks));
      }
      commit_products();
      wait_for_products<0>(d_q);
#pragma unroll
      for (int i = 0; i < kAcross; ++i) k[i].read(rows_of_warp(shared.k[i][own_chunk()], warp));
      sync_warpgroup(group());
      release_in_pair(shared.has_k, warp);
    }

    // A row past the end is never stored, so it may read the last one's values.
    __device__ int token(int slot) const {
      return min(first_token() + slot_row(slot), static_cast<int>(params.q.rows) - 1);
    }

    __device__ void read_q(Packed (&q)[kAcross]) const {
#pragma unroll
      for (int i = 0; i < kAcross; ++i) {
        each_pair([&](int pair, int slot) {
          const bf16* row = params.q.at<bf16>({head.image, token(slot), head.number * kHeadDim});
          q[i][pair] = *reinterpret_cast<const std::uint32_t*>(row + i * kBox + pair_col(pair));
        });
      }
    }

    // Takes a gradient back through RoPE and the norm that made y, and stores it.
    __device__ void store_through_norm(PieceWriter& writer, Part part, Gradient& d,
                                       const Packed (&y)[kAcross]) const {
      float product[kSlots] = {}, scale[kSlots];
#pragma unroll
      for (int i = 0; i < kAcross; ++i) {
        each_pair(
            [&](int pair, int slot) { add_dot(product[slot], d[i][pair], y[i].widened(pair)); });
      }
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) {
        product[slot] = lane_sum<kLanesPerRow>(product[slot]) / kHeadDim;
        scale[slot] =
            kScale<kHeadDim> * *params.inverse_rms.at<float>(
                                   {head.image, token(slot), part * head.heads + head.number});
      }
#pragma unroll
      for (int i = 0; i < kAcross; ++i) {
        each_pair([&](int pair, int slot) {
          const float* row = params.rotations.at<float>({0, token(slot), head.number * kHeadDim});
          const float2 turn = load_pair(row + i * kBox + pair_col(pair)),
                       value = y[i].widened(pair);
          qk_rope_gradient(d[i][pair].x, d[i][pair].y, value.x, value.y, product[slot], scale[slot],
                           turn.x, turn.y);
        });
        store(writer, part, i, d[i].rounded());
      }
    }

    __device__ void store(PieceWriter& writer, Part part, int i, const Packed& piece) const {
      writer.write(params.d_qkv, head.corner(part, first_token()).moved(0, i * kBox), piece);
    }

    // Each warp of the group stages its pieces in a part of a buffer that is no longer needed.
    __device__ PieceWriter writer_in(void* buffer, int boxes = PieceWriter::kBoxes) const {
      return PieceWriter(static_cast<PieceBox*>(buffer) + warp % kGroupWarps * boxes);
    }

    // Meanwhile the other block's posts arrive.
    __device__ void store_values(const Gradient& d_v) const {
      PieceWriter writer = writer_in(shared.v[group()], kAcross);
#pragma unroll
      for (int i = 0; i < kAcross; ++i) store(writer, kV, i, d_v[i].rounded());
      writer.finish();
      if (elected()) shared.has_v.empty.arrive();
    }

    __device__ void run() const {
      Gradient d_k, d_v;
      shared.has_v.full.wait(use);
      shared.has_k.full.wait(use);
#pragma unroll 1
      for (int chunk = 0; chunk < kChunks; ++chunk) meet_queries(chunk, d_k, d_v);
      __syncwarp();
      if (lane_id() < kPair) shared.inboxes_full.publish_in_block(lane_id());
      store_values(d_v);

      Gradient d_q;
      Packed k[kAcross], q[kAcross];
      sum_over_keys(d_q, k);
      PieceWriter writer = writer_in(&shared.inboxes[group()]);
      read_q(q);
      store_through_norm(writer, kK, d_k, k);
      store_through_norm(writer, kQ, d_q, q);
      writer.finish();
      __syncwarp();
      if (lane_id() < kPair) shared.inboxes_empty.arrive_in_block(lane_id());
    }
  };
};

template <int kHeadDim>
__global__ void __cluster_dims__(kPair, 1, 1) __launch_bounds__(kThreads, 1)
    short_attention_backward(DITHER_ARGS Params params) {
  using Kernel = Backward<kHeadDim>;
  auto& shared = swizzled_storage<typename Kernel::Storage>();
  if (threadIdx.x == 0) shared.init_barriers();
  begin_cluster();
  take_roles<40>([&] { Kernel::produce(params, shared); },
                 [&](int warp) {
                   int use = 0;
                   for (unsigned index = params.first(); index < params.all_heads;
                        index += params.stride()) {
                     typename Kernel::Worker{params, shared, {params, index}, warp, use++}.run();
                   }
                 });
  end_cluster();
}

template <int kHeadDim>
void launch_backward(const Cuda& cuda, const ShortAttentionBackward& args) {
  const Index heads = args.d_out.cols / kHeadDim;
  const Params params{map_boxes(args.qkv),
                      map_boxes(args.d_out),
                      map_boxes(args.log_sums, 1, kBox),
                      map_boxes(args.deltas, 1, kBox),
                      map_pieces(args.d_qkv),
                      args.qkv,
                      args.rotations,
                      args.inverse_rms,
                      static_cast<unsigned>(heads),
                      static_cast<unsigned>(args.d_out.batch * heads)};
  launch_persistent<typename Backward<kHeadDim>::Storage, kPair>(
      cuda, args.kName, short_attention_backward<kHeadDim>, params, args.d_out.batch * heads);
}

}  // namespace

void run(const Cuda& cuda, const ShortAttentionBackward& args) {
  require_packs(args.kName, DType::bf16, {args.qkv, args.d_out, args.d_qkv});
  require_head_dim(args.kName, args.head_dim);
  require_that(args.kName, args.d_out.rows <= kShortTokens, "too many tokens for this variant");
  args.head_dim == 64 ? launch_backward<64>(cuda, args) : launch_backward<128>(cuda, args);
}

}  // namespace dither::kernels
