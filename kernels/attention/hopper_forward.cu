// out = softmax(q kᵀ / √head_dim) v, for up to 256 tokens.
//
// A block works through heads, with all of a head's q, k and v in shared memory. A warpgroup takes
// 64 queries at a time, and holds their scores against every key at once, so softmax needs no
// running maximum and the output no rescaling. Each buffer is refilled for the next head as soon as
// its last product is done, while softmax, the other product and the stores go on.
//
// Bound by memory: q, k, v and out move once. Weights are rounded to bf16 before they meet v, and
// the output on its store.
#include "kernels/attention/hopper.h"
#include "kernels/attention/softmax.cuh"
#include "kernels/core/hopper/roles.cuh"
#include "kernels/core/hopper/staging.cuh"
#include "kernels/core/hopper/wgmma.cuh"
#include "kernels/core/reduce.cuh"

namespace dither::kernels {
namespace {

using namespace hopper;

constexpr int kChunks = kShortTokens / kBox;

struct Params {
  TensorMap qkv, out;
  Out log_sums;
  unsigned heads, all_heads;
  int tokens;
  int chunks;  // of queries, as many for each warpgroup
};

template <int kHeadDim>
struct Forward {
  static constexpr int kAcross = kHeadDim / kBox;
  using Matrix = Box[kAcross][kChunks];

  struct Storage {
    Matrix q, k, v;
    PieceBox staging[kConsumerWarps][PieceWriter::kBoxes];
    Handover has_q[kChunks], has_k, has_v;

    __device__ void init_barriers() {
      for (Handover& chunk : has_q) chunk.init(1);
      has_k.init(kConsumers);
      has_v.init(kConsumers);
    }
  };

  __device__ static Corner corner(const Params& params, unsigned number, Part part) {
    return {static_cast<int>(number / params.heads), 0,
            static_cast<int>(part * params.heads + number % params.heads) * kHeadDim};
  }

  __device__ static void produce(const Params& params, Storage& shared) {
    for (unsigned number = blockIdx.x, use = 0; number < params.all_heads;
         number += gridDim.x, ++use) {
      const auto load = [&](Matrix& matrix, Part part, int first, int count, Handover& handover) {
        handover.claim(use, count * kAcross * sizeof(Box));
#pragma unroll 1
        for (int chunk = first; chunk < first + count; ++chunk) {
#pragma unroll
          for (int i = 0; i < kAcross; ++i) {
            load_box(&matrix[i][chunk], params.qkv,
                     corner(params, number, part).moved(chunk * kBox, i * kBox), handover.full);
          }
        }
      };
      const auto load_queries = [&](int first, int end) {
#pragma unroll 1
        for (int chunk = first; chunk < end; ++chunk) {
          load(shared.q, kQ, chunk, 1, shared.has_q[chunk]);
        }
      };
      // In the order in which they fall free.
      load_queries(0, kConsumers);
      load(shared.k, kK, 0, kChunks, shared.has_k);
      load_queries(kConsumers, params.chunks);
      load(shared.v, kV, 0, kChunks, shared.has_v);
    }
  }

  // Leaves weights whose largest is 1, and the row's sum and log-sum.
  __device__ static void softmax(Piece (&scores)[kChunks], int tokens, float (&sum)[kSlots],
                                 float (&log_sum)[kSlots]) {
    const auto each_score = [&](auto visit) {
#pragma unroll
      for (int chunk = 0; chunk < kChunks; ++chunk) {
        each_pair([&](int pair, int slot) {
          visit(scores[chunk][pair].x, slot, chunk * kBox + pair_col(pair));
          visit(scores[chunk][pair].y, slot, chunk * kBox + pair_col(pair) + 1);
        });
      }
    };
    if (tokens < kShortTokens) {
      each_score([&](float& score, int, int key) { score = key < tokens ? score : -INFINITY; });
    }
    float peak[kSlots] = {-INFINITY, -INFINITY};
    each_score([&](float score, int slot, int) { peak[slot] = fmaxf(peak[slot], score); });
#pragma unroll
    for (float& value : peak) value = kScaleLog2<kHeadDim> * lane_max<kLanesPerRow>(value);
    each_score([&](float& score, int slot, int) {
      score = softmax_weight<kHeadDim>(score, peak[slot]);
      sum[slot] += score;
    });
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      sum[slot] = lane_sum<kLanesPerRow>(sum[slot]);
      log_sum[slot] = peak[slot] + __log2f(sum[slot]);
    }
  }

  __device__ static void attend(const Params& params, Storage& shared, PieceWriter& writer,
                                unsigned number, int use, int chunk, int warp) {
    const bool last = chunk + kConsumers >= params.chunks;
    const auto release = [&](Handover& buffer) {
      if (warp % kGroupWarps == 0 && lane_id() == 0) buffer.empty.arrive();
    };

    Piece scores[kChunks];
    shared.has_q[chunk].full.wait(use);
    shared.has_k.full.wait(use);
    begin_products(scores);
#pragma unroll
    for (int i = 0; i < kAcross; ++i) {
      add_product<kChunks>(scores, Operand<Sum::along_rows>(&shared.q[i][chunk]),
                           Operand<Sum::along_rows>(shared.k[i]));
    }
    commit_products();
    wait_for_products<0>(scores);
    release(shared.has_q[chunk]);
    if (last) release(shared.has_k);

    float sum[kSlots] = {}, log_sum[kSlots];
    softmax(scores, params.tokens, sum, log_sum);
    Packed weights[kChunks];
#pragma unroll
    for (int keys = 0; keys < kChunks; ++keys) weights[keys] = scores[keys].rounded();

    Piece out[kAcross];
    shared.has_v.full.wait(use);
    begin_products(out, weights);
#pragma unroll
    for (int keys = 0; keys < kChunks; ++keys) {
      add_product(out, weights[keys], Operand<Sum::down_columns>(&shared.v[0][keys], kChunks));
    }
    commit_products();
    wait_for_products<0>(out);
    if (last) release(shared.has_v);

    const Corner at =
        corner(params, number, kQ).moved(chunk * kBox + warp % kGroupWarps * kPieceRows, 0);
    const float share[kSlots] = {__fdividef(1, sum[0]), __fdividef(1, sum[1])};
#pragma unroll
    for (int i = 0; i < kAcross; ++i) {
      each_pair([&](int pair, int slot) {
        out[i][pair] = {out[i][pair].x * share[slot], out[i][pair].y * share[slot]};
      });
      writer.write(params.out, at.moved(0, i * kBox), out[i].rounded());
    }
    if (!params.log_sums || pair_col(0) != 0) return;
    float* log_sums = params.log_sums.at<float>({at.batch, at.col / kHeadDim, at.row});
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) log_sums[slot_row(slot)] = log_sum[slot];
  }

  __device__ static void consume(const Params& params, Storage& shared, int warp) {
    PieceWriter writer(shared.staging[warp]);
    for (unsigned number = blockIdx.x, use = 0; number < params.all_heads;
         number += gridDim.x, ++use) {
#pragma unroll 1
      for (int chunk = warp / kGroupWarps; chunk < params.chunks; chunk += kConsumers) {
        attend(params, shared, writer, number, use, chunk, warp);
      }
    }
    writer.finish();
  }
};

template <int kHeadDim>
__global__ void __launch_bounds__(kThreads, 1) short_attention(DITHER_ARGS Params params) {
  using Kernel = Forward<kHeadDim>;
  auto& shared = swizzled_storage<typename Kernel::Storage>();
  if (threadIdx.x == 0) shared.init_barriers();
  __syncthreads();
  take_roles<40>([&] { Kernel::produce(params, shared); },
                 [&](int warp) { Kernel::consume(params, shared, warp); });
}

template <int kHeadDim>
void launch_forward(const Cuda& cuda, const ShortAttention& args) {
  const Index heads = args.out.cols / kHeadDim;
  const Params params{map_boxes(args.qkv),
                      map_pieces(args.out),
                      args.log_sums,
                      static_cast<unsigned>(heads),
                      static_cast<unsigned>(args.out.batch * heads),
                      static_cast<int>(args.out.rows),
                      static_cast<int>(round_up(args.out.rows, args.kKeptTokens) / kBox)};
  launch_persistent<typename Forward<kHeadDim>::Storage, 1>(
      cuda, args.kName, short_attention<kHeadDim>, params, args.out.batch * heads);
}

}  // namespace

void run(const Cuda& cuda, const ShortAttention& args) {
  require_packs(args.kName, DType::bf16, {args.qkv, args.out});
  require_head_dim(args.kName, args.head_dim);
  require_that(args.kName, args.out.rows <= kShortTokens, "too many tokens for this variant");
  args.head_dim == 64 ? launch_forward<64>(cuda, args) : launch_forward<128>(cuda, args);
}

}  // namespace dither::kernels
