// A pack is eight neighbouring values: fp32 in registers, and moved in 16-byte accesses.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "kernels/core/ptx.cuh"
#include "kernels/core/view.h"

namespace dither {

using bf16 = __nv_bfloat16;

struct alignas(16) Pack {
  float values[kPack];

  __device__ float& operator[](int i) { return values[i]; }
  __device__ float operator[](int i) const { return values[i]; }
};

// The pack whose value i is formula(i).
template <class Formula>
__device__ Pack make_pack(Formula formula) {
  Pack pack;
#pragma unroll
  for (int i = 0; i < kPack; ++i) pack[i] = formula(i);
  return pack;
}

__device__ inline float dot(const Pack& a, const Pack& b) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < kPack; ++i) sum += a[i] * b[i];
  return sum;
}

__device__ inline float total(const Pack& pack) {
  return dot(pack, make_pack([](int) { return 1.0F; }));
}

// Two values rounded into one register, `low` first in memory.
template <class T>
__device__ std::uint32_t round_pair(float low, float high) {
  std::uint32_t bits;
  if constexpr (std::is_same_v<T, bf16>) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  }
  return bits;
}

template <class T>
__device__ uint4 round_pack(const Pack& p) {
  return {round_pair<T>(p[0], p[1]), round_pair<T>(p[2], p[3]), round_pair<T>(p[4], p[5]),
          round_pair<T>(p[6], p[7])};
}

template <class T>
__device__ float2 widen_pair(std::uint32_t bits) {
  if constexpr (std::is_same_v<T, bf16>) {
    return {__uint_as_float(bits << 16), __uint_as_float(bits & 0xFFFF0000)};
  } else {
    return {__half2float(__ushort_as_half(bits)), __half2float(__ushort_as_half(bits >> 16))};
  }
}

template <class T>
__device__ Pack widen(uint4 bits) {
  const float2 a = widen_pair<T>(bits.x), b = widen_pair<T>(bits.y);
  const float2 c = widen_pair<T>(bits.z), d = widen_pair<T>(bits.w);
  return {{a.x, a.y, b.x, b.y, c.x, c.y, d.x, d.y}};
}

__device__ inline float2 load_pair(const float* source) {
  return *reinterpret_cast<const float2*>(source);
}

template <class T>
__device__ Pack load(const T* source) {
  if constexpr (std::is_same_v<T, float>) {
    const float4 a = reinterpret_cast<const float4*>(source)[0];
    const float4 b = reinterpret_cast<const float4*>(source)[1];
    return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
  } else {
    return widen<T>(*reinterpret_cast<const uint4*>(source));
  }
}

// Into global memory.
template <class T>
__device__ void store(T* target, const Pack& p) {
  if constexpr (std::is_same_v<T, float>) {
    const auto bits = [&](int i) { return __float_as_uint(p[i]); };
    ptx::store_global(target, {bits(0), bits(1), bits(2), bits(3)});
    ptx::store_global(target + 4, {bits(4), bits(5), bits(6), bits(7)});
  } else {
    ptx::store_global(target, round_pack<T>(p));
  }
}

}  // namespace dither
