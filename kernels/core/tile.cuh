// Tiles for sm_80's tensor cores: bf16 operands in shared memory, fp32 results in a warp's
// registers, and the two products between them.
#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/core/ptx.cuh"

namespace dither {

template <class Storage>
__device__ Storage& shared_storage() {
  static_assert(sizeof(Storage) <= 99 * 1024, "the RTX cards' limit");
  extern __shared__ uint4 dynamic_shared[];
  return *reinterpret_cast<Storage*>(dynamic_shared);
}

// Rows of a matrix in global memory.
template <class T>
struct Rows {
  T* first;
  int stride;
  int count;

  __device__ T* operator[](int row) const { return first + Index{row} * stride; }
  __device__ Rows from(int row) const { return {(*this)[row], stride, count - row}; }
};

// One spare pack on each row moves the next row on by four banks, so the eight rows that ldmatrix
// reads together never collide.
template <int kRows, int kCols>
struct alignas(16) SharedTile {
  bf16 at[kRows][kCols + kPack];

  // All kThreads threads of the block start the copy. Rows past the source's end become zeros.
  template <int kThreads>
  __device__ void load_async(Rows<const bf16> source) {
    constexpr int kPacks = kCols / kPack;
    static_assert(kThreads % kPacks == 0 && kRows * kPacks % kThreads == 0);
    const int col = threadIdx.x % kPacks * kPack;
#pragma unroll
    for (int pass = 0; pass < kRows; pass += kThreads / kPacks) {
      const int row = pass + threadIdx.x / kPacks;
      const bool present = row < source.count;
      ptx::cp_async(&at[row][col], source[present ? row : 0] + col, present);
    }
  }
};

// A warp's [kRows, kCols] matrix, in mma's layout. Four neighbouring lanes share a row, and each
// holds two columns in every eight. A lane has a part in every eighth row: its "slots".
template <int kRows, int kCols>
struct WarpTile {
  static constexpr int kSlots = kRows / 8;
  static constexpr int kLanesPerRow = 4;

  float at[kRows / 16][kCols / 8][4] = {};

  __device__ static int row_of(int slot) { return 8 * slot + lane_id() / kLanesPerRow; }
  __device__ static int col_of(int part) { return 8 * (part / 2) + 2 * (lane_id() % 4) + part % 2; }

  // The lane's value number `part` in the row of `slot`.
  __device__ float& operator()(int slot, int part) {
    return at[slot / 2][part / 2][2 * (slot % 2) + part % 2];
  }

  // Calls visit(value, slot, part) for each of the lane's values.
  template <class Visit>
  __device__ void each(Visit visit) {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
#pragma unroll
      for (int part = 0; part < kCols / 4; ++part) visit((*this)(slot, part), slot, part);
    }
  }
};

// result += a[first_row :, :] · bᵀ
template <int M, int N, int K, int kRowsOfA>
__device__ void add_product_transposed(WarpTile<M, N>& result, const SharedTile<kRowsOfA, K>& a,
                                       int first_row, const SharedTile<N, K>& b) {
  const int lane = lane_id();
#pragma unroll
  for (int k = 0; k < K; k += 16) {
    std::uint32_t left[M / 16][4];
#pragma unroll
    for (int m = 0; m < M / 16; ++m) {
      ptx::ldmatrix(left[m], &a.at[first_row + 16 * m + lane % 16][k + lane / 16 * 8]);
    }
#pragma unroll
    for (int n = 0; n < N; n += 16) {
      std::uint32_t right[4];
      ptx::ldmatrix(right, &b.at[n + lane / 16 * 8 + lane % 8][k + lane / 8 % 2 * 8]);
#pragma unroll
      for (int m = 0; m < M / 16; ++m) {
        ptx::mma<bf16>(result.at[m][n / 8], left[m], right[0], right[1]);
        ptx::mma<bf16>(result.at[m][n / 8 + 1], left[m], right[2], right[3]);
      }
    }
  }
}

// result += a · b. Two neighbouring results of one mma are laid out as the left operand of the
// next, so `a` is rounded to bf16 where it is, and never leaves the registers.
template <int M, int N, int K>
__device__ void add_product(WarpTile<M, N>& result, const WarpTile<M, K>& a,
                            const SharedTile<K, N>& b) {
  const int lane = lane_id();
#pragma unroll
  for (int k = 0; k < K; k += 16) {
    std::uint32_t left[M / 16][4];
#pragma unroll
    for (int m = 0; m < M / 16; ++m) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const float* pair = &a.at[m][k / 8 + j / 2][j % 2 * 2];
        left[m][j] = round_pair<bf16>(pair[0], pair[1]);
      }
    }
#pragma unroll
    for (int n = 0; n < N; n += 16) {
      std::uint32_t right[4];
      ptx::ldmatrix_transposed(right, &b.at[k + lane % 16][n + lane / 16 * 8]);
#pragma unroll
      for (int m = 0; m < M / 16; ++m) {
        ptx::mma<bf16>(result.at[m][n / 8], left[m], right[0], right[1]);
        ptx::mma<bf16>(result.at[m][n / 8 + 1], left[m], right[2], right[3]);
      }
    }
  }
}

// Rounds a warp's tile into target[first_row :]. It goes through the same rows of `staging`, which
// no other warp may be using, to turn 4-byte pairs into 16-byte stores.
template <int M, int N, int kStagingRows>
__device__ void store_tile(Rows<bf16> target, int first_row, WarpTile<M, N>& tile,
                           SharedTile<kStagingRows, N>& staging) {
  __syncwarp();
  tile.each([&](float value, int slot, int part) {
    if (part % 2 == 1) return;
    bf16* pair = &staging.at[first_row + tile.row_of(slot)][tile.col_of(part)];
    *reinterpret_cast<std::uint32_t*>(pair) = round_pair<bf16>(value, tile(slot, part + 1));
  });
  __syncwarp();
  constexpr int kPacks = N / kPack;
  const int col = lane_id() % kPacks * kPack;
#pragma unroll
  for (int pass = 0; pass < M; pass += kWarp / kPacks) {
    const int row = first_row + pass + lane_id() / kPacks;
    if (row >= target.count) continue;
    ptx::store_global(target[row] + col, *reinterpret_cast<uint4*>(&staging.at[row][col]));
  }
}

}  // namespace dither
