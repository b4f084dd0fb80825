// What the three attention kernels share. In each, a block keeps some tokens of one head in shared
// memory, and all of that head's tokens stream past them.
#pragma once

#include "kernels/attention/attention.h"
#include "kernels/attention/softmax.cuh"
#include "kernels/core/reduce.cuh"
#include "kernels/core/tile.cuh"

namespace dither::kernels {

constexpr int kAttentionWarps = 4;
constexpr int kAttentionThreads = kAttentionWarps * kWarp;
constexpr int kStep = kStreamedTokens;

// The image, head and kKept tokens that a block owns. Blocks of one head are neighbours in the
// grid, so what they all read comes from DRAM once.
template <int kHeadDim, int kKept>
struct Assignment {
  int image, head, first, width;

  static Index blocks(const Shape& out) {
    return out.batch * (out.cols / kHeadDim) * ceil_div(out.rows, kKept);
  }

  __device__ explicit Assignment(const Shape& out) : width(out.cols) {
    const auto tiles = static_cast<unsigned>(ceil_div(out.rows, kKept));
    const unsigned heads = width / kHeadDim;
    first = blockIdx.x % tiles * kKept;
    head = blockIdx.x / tiles % heads;
    image = blockIdx.x / tiles / heads;
  }

  // This head's part of all tokens.
  template <class Void>
  __device__ auto all(const View<Void>& view, Part part = kQ) const {
    auto* start = view.template at<bf16>({image, 0, part * width + head * kHeadDim});
    return Rows<std::remove_pointer_t<decltype(start)>>{start, static_cast<int>(view.row_stride),
                                                        static_cast<int>(view.rows)};
  }
  // The same, from the block's first token on.
  template <class Void>
  __device__ auto kept(const View<Void>& view, Part part = kQ) const {
    return all(view, part).from(first);
  }
  template <class Void>
  __device__ auto* statistics(const View<Void>& view) const {
    return view.template at<float>({image, head});
  }
};

// Two matrices pass through shared memory, kStep rows at a time, each step's copy running behind
// the previous step's arithmetic.
template <int kHeadDim>
struct Stream {
  using Tile = SharedTile<kStep, kHeadDim>;
  Tile stages[2][2];

  // Calls step(first token, tile of a, tile of b). Copies begun earlier have landed by then too.
  template <class Step>
  __device__ void run(Rows<const bf16> a, Rows<const bf16> b, Step step) {
    const auto fetch = [&](int first, int stage) {
      stages[stage][0].template load_async<kAttentionThreads>(a.from(first));
      stages[stage][1].template load_async<kAttentionThreads>(b.from(first));
    };
    fetch(0, 0);
#pragma unroll 1
    for (int first = 0, stage = 0; first < a.count; first += kStep, stage ^= 1) {
      ptx::cp_async_wait_all();
      __syncthreads();  // this stage is full, and every warp has left the other
      if (first + kStep < a.count) fetch(first + kStep, stage ^ 1);
      step(first, stages[stage][0], stages[stage][1]);
    }
  }
};

// Keys past the last token are zeros, whose score would still draw weight.
template <int kRows>
__device__ void mask_keys(WarpTile<kRows, kStep>& scores, int keys_left) {
  if (keys_left >= kStep) return;
  scores.each([&](float& score, int, int part) {
    if (scores.col_of(part) >= keys_left) score = -INFINITY;
  });
}

}  // namespace dither::kernels
