// wgmma and setmaxnreg. The layouts are the calibration's business; these are the rules of use.
#include <cuda_fp16.h>

#include "test/gpusim/tests/hopper.cuh"

namespace gpusim::test {
namespace {

enum class Slip {
  kNone,
  kProxyFence,
  kBarrier,
  kFirstFence,
  kSecondFence,
  kOperandFence,
  kCommit,
  kWait,
  kReuse,
  kChangeA
};

__device__ void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
__device__ void wgmma_wait() { asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory"); }

// K-major, without a swizzle: tiles of 8 x 8, two along K.
__device__ uint64_t describe(const half* tile) {
  return __cvta_generic_to_shared(tile) / 16 | uint64_t{128 / 16} << 16 | uint64_t{256 / 16} << 32;
}

// With A = 1 and B = 2 everywhere: d = A B = 32, then d = 3 d - A' B = 64, with A' = 1 in
// registers. The registers are named, so that nvcc cannot move their uses.
template <Slip kSlip>
__global__ void multiply(float* out) {
  __shared__ __align__(128) half a[64 * 16], b[8 * 16];
  for (int i = threadIdx.x; i < 64 * 16; i += 128) a[i] = 1;
  b[threadIdx.x] = 2;
  if (kSlip != Slip::kProxyFence) ptx::fence_proxy_async(ptx::space_shared);
  if (kSlip != Slip::kBarrier) __syncthreads();

  asm volatile(".reg .f32 d<4>; .reg .b32 ones;");
  if (kSlip != Slip::kFirstFence) wgmma_fence();
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {d0, d1, d2, d3}, %0, %1, 0, 1, 1, 0, "
      "0;" ::"l"(describe(a)),
      "l"(describe(b))
      : "memory");
  if (kSlip != Slip::kCommit) wgmma_commit();
  if (kSlip == Slip::kReuse) __syncthreads();
  if (kSlip == Slip::kReuse) a[threadIdx.x] = 0;
  if (kSlip != Slip::kWait) wgmma_wait();

  const auto set_ones = [] { asm volatile("cvt.rn.f16x2.f32 ones, %0, %0;" ::"f"(1.0F)); };
  if (kSlip != Slip::kOperandFence) set_ones();
  if (kSlip == Slip::kSecondFence) wgmma_fence();
  asm volatile("mul.f32 d0, d0, %0;" ::"f"(3.0F));
  if (kSlip != Slip::kSecondFence) wgmma_fence();
  if (kSlip == Slip::kOperandFence) set_ones();
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {d0, d1, d2, d3}, {ones, ones, ones, "
      "ones}, %0, 1, -1, 1, 0;" ::"l"(describe(b))
      : "memory");
  wgmma_commit();
  if (kSlip == Slip::kChangeA) set_ones();
  wgmma_wait();
  asm volatile("mov.f32 %0, d0;" : "=f"(out[threadIdx.x]));
}

TEST_CASE("a wgmma needs its fences, and its operands left alone until its wait", "[hopper]") {
  const Buffer<float> out(128);
  multiply<Slip::kNone><<<1, 128>>>(out.get());
  CHECK(out.read() == std::vector<float>(128, 64));
  CHECK(last_stats_row().at("wgmma_flops") == 2 * 2 * 64 * 8 * 16);
  CHECK(last_stats_row().at("tensor_flops") == 2 * 2 * 64 * 8 * 16);
  const auto check = [&](void (*kernel)(float*), const std::string& phrase) {
    require_fault({phrase, "multiply", "warpgroups.cu:", "thread "},
                  [&] { kernel<<<1, 128>>>(out.get()); });
  };
  check(multiply<Slip::kProxyFence>, "missing proxy fence: shared wgmma read");
  check(multiply<Slip::kBarrier>, "shared wgmma read at");
  check(multiply<Slip::kFirstFence>, "missing wgmma.fence");
  check(multiply<Slip::kSecondFence>, "between the accumulator's last use");
  check(multiply<Slip::kOperandFence>, "between writing A's registers");
  check(multiply<Slip::kCommit>, "accumulator in flight");
  check(multiply<Slip::kWait>, "accumulator in flight");
  check(multiply<Slip::kReuse>, "a wait for an earlier wgmma read");
  check(multiply<Slip::kChangeA>, "operand in flight");
  require_fault({"a warpgroup of 128"}, [&] { multiply<Slip::kNone><<<1, 96>>>(out.get()); });
}

// Three warpgroups start with 168 registers each.
template <int kFirst, int kOthers>
__global__ void __launch_bounds__(384, 1) share_registers(int* out) {
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kFirst));
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kOthers));
  }
  out[threadIdx.x] = 1;
}

TEST_CASE("warps take no more registers than others give up", "[hopper]") {
  const Buffer<int> out(384);
  share_registers<40, 232><<<1, 384>>>(out.get());
  CHECK(out.read() == std::vector(384, 1));
  require_fault({"deadlock", "setmaxnreg.inc"},
                [&] { share_registers<40, 240><<<1, 384>>>(out.get()); });
  require_fault({"cannot raise 168 registers to 160"},
                [&] { share_registers<40, 160><<<1, 384>>>(out.get()); });
}

__global__ void store_transposed(uint16_t* out) {
  __shared__ __align__(16) uint16_t tile[64];
  const uint32_t first = 2 * threadIdx.x;
  asm volatile("stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%0], {%1};" ::"l"(
                   __cvta_generic_to_shared(tile + threadIdx.x % 8 * 8)),
               "r"((first + 1) << 16 | first)
               : "memory");
  __syncwarp();
  for (const uint32_t i : {first, first + 1}) out[i] = tile[i];
}

TEST_CASE("stmatrix can transpose", "[hopper]") {
  const Buffer<uint16_t> out(64);
  store_transposed<<<1, 32>>>(out.get());
  CHECK(out.read() == tabulate(64, [](int i) -> uint16_t { return i % 8 * 8 + i / 8; }));
}

}  // namespace
}  // namespace gpusim::test
