// The two units in which the Hopper kernels hold matrices. A Box is 64 × 64 values of 16 bits in
// shared memory: what TMA loads and wgmma reads. A Piece is a warp's 16 rows of such a square, in
// registers.
#pragma once

#include "kernels/core/hopper/tma.cuh"

namespace dither::hopper {

constexpr int kBox = 64;
constexpr int kPieceRows = 16;

// Rows of 128 bytes. The swizzle moves pack p of row r to place p ^ (r % 8), so the same pack of
// eight rows lies in different banks.
template <int kRows>
struct alignas(1024) Swizzled {
  uint4 packs[kRows][kBox / kPack];

  __device__ uint4* pack(int row, int p) { return &packs[row][p ^ row % 8]; }
};
using Box = Swizzled<kBox>;
using PieceBox = Swizzled<kPieceRows>;

inline TensorMap map_boxes(const AnyView& view) { return map_boxes(view, kBox, kBox); }
inline TensorMap map_pieces(const AnyView& view) { return map_boxes(view, kPieceRows, kBox); }

// A lane holds pairs of neighbours: eight pairs in each of two rows, its "slots".
constexpr int kPairs = 16;
constexpr int kSlots = 2;
constexpr int kLanesPerRow = 4;
__device__ inline int slot_row(int slot) { return 8 * slot + lane_id() / kLanesPerRow; }
__device__ inline int pair_col(int pair) {
  return 8 * (pair / kSlots) + 2 * (lane_id() % kLanesPerRow);
}

// Calls visit(pair, slot) for each of a lane's pairs.
template <class Visit>
__device__ void each_pair(Visit visit) {
#pragma unroll
  for (int pair = 0; pair < kPairs; ++pair) visit(pair, pair % kSlots);
}

// A piece rounded to 16 bits. Each four words are wgmma's left operand for 16 columns.
struct Packed {
  std::uint32_t words[kPairs / 4][4];

  __device__ std::uint32_t& operator[](int pair) { return words[pair / 4][pair % 4]; }
  template <class T = bf16>
  __device__ float2 widened(int pair) const {
    return widen_pair<T>(words[pair / 4][pair % 4]);
  }

  __device__ void read(PieceBox& box) {
#pragma unroll
    for (int i = 0; i < 4; ++i) ptx::ldmatrix(words[i], lane_pack(box, i));
  }
  __device__ void write(PieceBox& box) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) stmatrix<false>(lane_pack(box, i), words[i]);
  }
  // As 64 rows of 32 bytes, in that width's swizzle.
  __device__ void write_transposed(PieceBox& box) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = 16 * i + lane_id() / 16 * 8 + lane_id() % 8;
      stmatrix<true>(&box.packs[0][0] + 2 * row + (lane_id() / 8 + row / 4) % 2, words[i]);
    }
  }

 private:
  __device__ static uint4* lane_pack(PieceBox& box, int i) {
    return box.pack(lane_id() % 16, 2 * i + lane_id() / 16);
  }
  // The inverse of ptx::ldmatrix.
  template <bool kTransposed>
  __device__ static void stmatrix(void* row, const std::uint32_t (&r)[4]) {
    static constexpr char kPlain[] = "", kTurned[] = ".trans";
    asm volatile("stmatrix.sync.aligned.m8n8.x4%5.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                     ptx::shared_address(row)),
                 "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3]), "C"(kTransposed ? kTurned : kPlain)
                 : "memory");
  }
};

struct Piece {
  float2 pairs[kPairs] = {};

  __device__ float2& operator[](int pair) { return pairs[pair]; }
  __device__ const float2& operator[](int pair) const { return pairs[pair]; }

  template <class T = bf16>
  __device__ Packed rounded(float scale = 1) const {
    Packed packed;
    each_pair([&](int pair, int) {
      packed[pair] = round_pair<T>(scale * pairs[pair].x, scale * pairs[pair].y);
    });
    return packed;
  }

  // Straight from and to an fp32 matrix, as far as that reaches. Four lanes fill a sector.
  template <class Void>
  __device__ void load(const View<Void>& view, Corner at) {
    each_inside(view, at, [&](int pair, const float* place) { pairs[pair] = load_pair(place); });
  }
  __device__ void store(const Out& view, Corner at) const {
    each_inside(view, at,
                [&](int pair, float* place) { *reinterpret_cast<float2*>(place) = pairs[pair]; });
  }

 private:
  template <class Void, class Visit>
  __device__ static void each_inside(const View<Void>& view, Corner at, Visit visit) {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      const int row = at.row + slot_row(slot);
      auto* first = view.template at<float>({at.batch, row, at.col + pair_col(0)});
      const int cols = row < view.rows ? view.cols - at.col : 0;
      // Otherwise the compiler works the address out again under each condition.
      asm("" : "+l"(first));
      __builtin_assume(__isGlobal(first));
#pragma unroll
      for (int col = 0; col < kBox; col += kPack) {
        if (col < cols) visit(col / kPack * kSlots + slot, first + col);
      }
    }
  }
};

__device__ inline void add_dot(float& sum, float2 a, float2 b) {
  sum += a.x * b.x;
  sum += a.y * b.y;
}

// The 16 rows of a box that belong to a warp of the warpgroup.
__device__ inline PieceBox& rows_of_warp(Box& box, int warp) {
  return reinterpret_cast<PieceBox*>(&box)[warp % 4];
}

}  // namespace dither::hopper
