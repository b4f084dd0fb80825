// wgmma: the four warps of a warpgroup start a product of 64 rows, and go on while it runs.
//
//   begin_products(sums);  add_product(sums, a, b); ...  commit_products();
//   wait_for_products<0>(sums);
#pragma once

#include "kernels/core/hopper/piece.cuh"

namespace dither::hopper {

// A wgmma sums over this many values.
constexpr int kDepth = 16;

// Whether the sum runs along the rows of an operand's boxes, or down their columns.
enum class Sum { along_rows, down_columns };

// An operand in shared memory, as wgmma's descriptor has it. Along rows, an operand that is wider
// than a box goes on in the next; down columns, in the box `box_stride` further.
template <Sum kSum>
struct Operand {
  std::uint32_t low;

  __device__ explicit Operand(const Box* first, int box_stride = 1)
      : low(ptx::shared_address(first) % (1 << 18) / 16 | box_stride * sizeof(Box) / 16 << 16) {}

  // From `depth` values into the sum, within a box.
  __device__ std::uint64_t descriptor(int depth) const {
    constexpr std::uint64_t kEightRows = 1024 / 16, kSwizzle128 = 1;
    constexpr int kBytesPerValue = kSum == Sum::along_rows ? 2 : 128;
    return kSwizzle128 << 62 | kEightRows << 32 | (low + depth * kBytesPerValue / 16);
  }
};

// Keeps the compiler from moving a use of these registers across a fence or a wait.
template <int kPieces>
__device__ void pin(Piece (&sums)[kPieces]) {
#pragma unroll
  for (Piece& piece : sums) {
    each_pair([&](int i, int) { asm volatile("" : "+f"(piece[i].x), "+f"(piece[i].y)::"memory"); });
  }
}
template <int kPieces>
__device__ void pin(Packed (&operands)[kPieces]) {
#pragma unroll
  for (Packed& piece : operands) {
    each_pair([&](int i, int) { asm volatile("" : "+r"(piece[i])::"memory"); });
  }
}

// Takes all registers that the products will use.
template <class... Registers>
__device__ void begin_products(Registers&... registers) {
  (pin(registers), ...);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// For all committed groups but the last kPending. Takes the sums that are then ready.
template <int kPending, class... Registers>
__device__ void wait_for_products(Registers&... registers) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
  (pin(registers), ...);
}

// PTX wants every register named.
// clang-format off
#define DITHER_TEN(t) "%" #t "0, %" #t "1, %" #t "2, %" #t "3, %" #t "4, %" #t "5, %" #t "6, %" #t "7, %" #t "8, %" #t "9, "
#define DITHER_TO_29 DITHER_TEN() DITHER_TEN(1) DITHER_TEN(2)
#define DITHER_TO_59 DITHER_TO_29 DITHER_TEN(3) DITHER_TEN(4) DITHER_TEN(5)
#define DITHER_TO_119 DITHER_TO_59 DITHER_TEN(6) DITHER_TEN(7) DITHER_TEN(8) DITHER_TEN(9) DITHER_TEN(10) DITHER_TEN(11)
#define DITHER_N64 "{" DITHER_TO_29 "%30, %31}"
#define DITHER_N128 "{" DITHER_TO_59 "%60, %61, %62, %63}"
#define DITHER_N256 "{" DITHER_TO_119 "%120, %121, %122, %123, %124, %125, %126, %127}"
#define DITHER_FOUR(p, i) "+f"(p[i].x), "+f"(p[i].y), "+f"(p[i + 1].x), "+f"(p[i + 1].y), "+f"(p[i + 2].x), "+f"(p[i + 2].y), "+f"(p[i + 3].x), "+f"(p[i + 3].y)
#define DITHER_PIECE(p) DITHER_FOUR(p, 0), DITHER_FOUR(p, 4), DITHER_FOUR(p, 8), DITHER_FOUR(p, 12)
#define DITHER_WGMMA "wgmma.mma_async.sync.aligned.m64"

// sums[0 … kPieces) += a · b, over the 64 values of one box.
template <int kPieces, class T = bf16, Sum kA, Sum kB>
__device__ void add_product(Piece* sums, Operand<kA> a, Operand<kB> b) {
#define DITHER_INPUTS "C"(ptx::OperandTypes<T>::kText), "l"(a.descriptor(depth)), "l"(b.descriptor(depth)), "n"(int(kA)), "n"(int(kB))
#pragma unroll
  for (int depth = 0; depth < kBox; depth += kDepth) {
    if constexpr (kPieces == 1) {
      asm volatile(DITHER_WGMMA "n64k16.f32.%32 " DITHER_N64 ", %33, %34, 1, 1, 1, %35, %36;"
                   : DITHER_PIECE(sums[0]) : DITHER_INPUTS);
    } else if constexpr (kPieces == 2) {
      asm volatile(DITHER_WGMMA "n128k16.f32.%64 " DITHER_N128 ", %65, %66, 1, 1, 1, %67, %68;"
                   : DITHER_PIECE(sums[0]), DITHER_PIECE(sums[1]) : DITHER_INPUTS);
    } else {
      static_assert(kPieces == 4);
      asm volatile(DITHER_WGMMA "n256k16.f32.%128 " DITHER_N256 ", %129, %130, 1, 1, 1, %131, %132;"
                   : DITHER_PIECE(sums[0]), DITHER_PIECE(sums[1]), DITHER_PIECE(sums[2]), DITHER_PIECE(sums[3])
                   : DITHER_INPUTS);
    }
  }
#undef DITHER_INPUTS
}

// The same in bf16, with `a` in registers.
template <int kPieces, Sum kB>
__device__ void add_product(Piece (&sums)[kPieces], const Packed& a, Operand<kB> b) {
#define DITHER_INPUTS "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]), "l"(b.descriptor(depth)), "n"(int(kB))
#pragma unroll
  for (int depth = 0; depth < kBox; depth += kDepth) {
    const auto& words = a.words[depth / kDepth];
    if constexpr (kPieces == 1) {
      asm volatile(DITHER_WGMMA "n64k16.f32.bf16.bf16 " DITHER_N64 ", {%32, %33, %34, %35}, %36, 1, 1, 1, %37;"
                   : DITHER_PIECE(sums[0]) : DITHER_INPUTS);
    } else {
      static_assert(kPieces == 2);
      asm volatile(DITHER_WGMMA "n128k16.f32.bf16.bf16 " DITHER_N128 ", {%64, %65, %66, %67}, %68, 1, 1, 1, %69;"
                   : DITHER_PIECE(sums[0]), DITHER_PIECE(sums[1]) : DITHER_INPUTS);
    }
  }
#undef DITHER_INPUTS
}
// clang-format on

}  // namespace dither::hopper
