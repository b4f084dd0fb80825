// For strict-build.sh, which only compiles it.
#include <cstdint>

__global__ void hoard(volatile float* values) {
  float kept[64];
#pragma unroll
  for (int i = 0; i < 64; ++i) kept[i] = values[i];
#pragma unroll
  for (int i = 0; i < 64; ++i) values[i] = kept[63 - i];
}

__global__ void multiply(float4* out, uint64_t a, uint64_t b, int steps) {
  float4 d = *out;
  for (int i = 0; i < steps; ++i) {
    asm volatile(
        "wgmma.fence.sync.aligned;"
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
        "wgmma.commit_group.sync.aligned;"
#ifdef TOUCH_IN_FLIGHT
        "add.f32 %0, %0, %1;"
#endif
        "wgmma.wait_group.sync.aligned 0;"
        : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w)
        : "l"(a), "l"(b));
  }
  *out = d;
}
