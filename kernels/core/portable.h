// What lets one formula serve the host and the device.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#ifdef __CUDACC__
#define DITHER_PORTABLE __host__ __device__ inline
#else
#define DITHER_PORTABLE inline
#endif

// glibc has vector forms of these, but announces them only under -ffast-math.
#if defined(__x86_64__) && !defined(__CUDACC__) && !defined(__clang__)
extern "C" {
float expf(float) noexcept __attribute__((simd("notinbranch")));
float logf(float) noexcept __attribute__((simd("notinbranch")));
float cosf(float) noexcept __attribute__((simd("notinbranch")));
}
#endif

namespace dither {

using Index = std::int64_t;

DITHER_PORTABLE constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
DITHER_PORTABLE constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

// Angles are in whole turns, whose range reduction is exact and needs no table in local memory.
DITHER_PORTABLE float cos_turns(float turns) {
#ifdef __CUDA_ARCH__
  return cospif(2 * turns);
#else
  return cosf(2 * std::numbers::pi_v<float> * (turns - rintf(turns)));
#endif
}
DITHER_PORTABLE float sin_turns(float turns) { return cos_turns(turns - rintf(turns) - 0.25F); }

DITHER_PORTABLE float inverse_sqrt(float x) {
#ifdef __CUDA_ARCH__
  return rsqrtf(x);
#else
  return 1 / sqrtf(x);
#endif
}

}  // namespace dither
