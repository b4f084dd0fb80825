// The sm_80 instructions that CUDA C++ has no plain spelling for, one wrapper each.
#pragma once

#include <cuda_bf16.h>

#include <cstdint>

namespace dither::ptx {

__device__ inline std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

// Given a plain assignment of a uint4, nvcc 13 often stores its four words one by one.
__device__ inline void store_global(void* target, uint4 bits) {
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(target)),
               "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w)
               : "memory");
}

__device__ inline void store_shared(void* target, float2 values) {
  asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(shared_address(target)), "f"(values.x),
               "f"(values.y)
               : "memory");
}

// Starts copying 16 bytes from global to shared memory, or zeros if not `present`.
__device__ inline void cp_async(void* target, const void* source, bool present) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(target)),
               "l"(__cvta_generic_to_global(source)), "r"(present ? 16 : 0)
               : "memory");
}

// Waits for this thread's copies. Other threads' need a barrier after it.
__device__ inline void cp_async_wait_all() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// Or they are put in groups, and the wait is for all groups but the last kPending.
__device__ inline void cp_async_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int kPending>
__device__ void cp_async_wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

// The operands' types, as a product's instruction names them.
template <class T>
struct OperandTypes {
  static constexpr char kText[] = "f16.f16";
};
template <>
struct OperandTypes<__nv_bfloat16> {
  static constexpr char kText[] = "bf16.bf16";
};

// Loads four 8×8 matrices of 16-bit values. Lanes 8j to 8j + 7 name the rows of matrix j; lane l
// gets, in register j, columns 2(l % 4) and 2(l % 4) + 1 of its row l / 4.
__device__ inline void ldmatrix(std::uint32_t (&r)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(shared_address(row))
               : "memory");
}

// The same, with each matrix transposed.
__device__ inline void ldmatrix_transposed(std::uint32_t (&r)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(shared_address(row))
               : "memory");
}

// d[16×8] += a[16×16] · b[16×8] on a tensor core: operands of type T, fp32 sums.
template <class T>
__device__ void mma(float (&d)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                    std::uint32_t b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.%10.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1), "C"(OperandTypes<T>::kText));
}

// 2^x in one instruction, with results below the normal range flushed to zero.
__device__ inline float exp2(float x) {
  float y;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

}  // namespace dither::ptx
