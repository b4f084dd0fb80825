// What lanes, warps and blocks do together.
#include <cuda_bf16.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "test/gpusim/tests/support.h"

namespace gpusim::test {
namespace {

constexpr unsigned kAll = ~0U;

__device__ uint32_t shared_address(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

__constant__ int kWeights[3] = {1, 10, 100};

__global__ void write_indices(int* out) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int index = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[index] = index * kWeights[threadIdx.y];
}

TEST_CASE("every thread of a three-dimensional launch runs", "[warps]") {
  constexpr int kThreads = 2 * 3 * 4 * 5 * 3 * 7;
  const Buffer<int> out(kThreads);
  write_indices<<<dim3(2, 3, 4), dim3(5, 3, 7)>>>(out.get());
  CHECK(out.read() ==
        tabulate(kThreads, [](int i) { return i * static_cast<int>(std::pow(10, i / 5 % 3)); }));
}

__host__ __device__ int collatz_steps(int n) {
  int steps = 0;
  for (; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  return steps;
}

__global__ void diverge_and_meet(int* out, int count) {
  __shared__ int steps[96];
  const int i = threadIdx.x;
  if (i >= count) return;
  steps[i] = __shfl_xor_sync(kAll, collatz_steps(i + 1), 1);
  __syncthreads();
  out[i] = steps[count - 1 - i];
}

TEST_CASE("lanes diverge, exit early and meet again", "[warps]") {
  const Buffer<int> out(50);
  diverge_and_meet<<<1, 96>>>(out.get(), 50);
  CHECK(out.read() == tabulate(50, [](int i) { return collatz_steps(((49 - i) ^ 1) + 1); }));
}

template <class F>
__global__ void per_lane(unsigned* out, F f) {
  out[threadIdx.x] = f(threadIdx.x);
}

// Expressions in `lane`.
#define LANES_GIVE(device, host)                                                                 \
  {                                                                                              \
    INFO(#device);                                                                               \
    const Buffer<unsigned> out(32);                                                              \
    per_lane<<<1, 32>>>(out.get(), [] __device__(unsigned lane) -> unsigned { return device; }); \
    const auto wanted =                                                                          \
        tabulate(32, []([[maybe_unused]] unsigned lane) -> unsigned { return host; });           \
    CHECK(out.read() == wanted);                                                                 \
  }

void check_exchanges() {
  LANES_GIVE(__shfl_xor_sync(kAll, lane, 5), lane ^ 5);
  LANES_GIVE(__shfl_sync(kAll, lane, 11, 8), lane / 8 * 8 + 3);
  LANES_GIVE(__shfl_up_sync(kAll, lane, 3, 16), lane % 16 < 3 ? lane : lane - 3);
  LANES_GIVE(__shfl_down_sync(kAll, lane, 3, 16), lane % 16 > 12 ? lane : lane + 3);
  LANES_GIVE(__ballot_sync(kAll, lane % 4 == 1), 0x22222222);
  LANES_GIVE(__match_any_sync(kAll, lane / 8), 0xffU << lane / 8 * 8);
  LANES_GIVE(__any_sync(0xffffU << (lane & 16), lane == 20), lane >= 16);
  LANES_GIVE(__all_sync(0xffffU << (lane & 16), lane != 20), lane < 16);
  LANES_GIVE(__uni_sync(0xffffU << (lane & 16), lane == 20), lane < 16);
}

TEST_CASE("shuffles and votes", "[warps]") { check_exchanges(); }

// Copies two groups of four floats, and reads them after waiting for all but kPending groups.
template <int kPending>
__global__ void copy_two_groups(float* out, const float* in, int second_bytes) {
  __shared__ __align__(16) volatile float staged[8];
  for (int i = 0; i < 8; ++i) staged[i] = -1;
  const uint32_t to = shared_address(const_cast<float*>(staged));
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16; cp.async.commit_group;"
      "cp.async.ca.shared.global [%0+16], [%1+16], 16, %2; cp.async.commit_group;"
      "cp.async.wait_group %3;" ::"r"(to),
      "l"(in), "r"(second_bytes), "n"(kPending)
      : "memory");
  for (int i = 0; i < 8; ++i) out[i] = staged[i];
}

TEST_CASE("an asynchronous copy lands only when it is waited for", "[warps]") {
  const Buffer<float> in(std::vector<float>{1, 2, 3, 4, 5, 6}), out(8);
  for (const auto kernel : {copy_two_groups<2>, copy_two_groups<1>}) {
    require_fault({"a wait for an earlier cp.async write"},
                  [&] { kernel<<<1, 1>>>(out.get(), in.get(), 8); });
  }
  copy_two_groups<0><<<1, 1>>>(out.get(), in.get(), 8);
  CHECK(out.read() == std::vector<float>{1, 2, 3, 4, 5, 6, 0, 0});
}

TEST_CASE("an asynchronous copy reads no more than its source size", "[warps]") {
  const Buffer<float> in(std::vector<float>{1, 2, 3, 4}), out(8);
  const auto copy = [&](int bytes) { copy_two_groups<0><<<1, 1>>>(out.get(), in.get(), bytes); };
  copy(0);
  CHECK(out.read() == std::vector<float>{1, 2, 3, 4, 0, 0, 0, 0});
  require_fault({"out-of-bounds global read of 4 bytes"}, [&] { copy(4); });
  require_fault({"exceeds the copy's size"}, [&] { copy(20); });
}

// out[16, 8] = a[16, 16] b[16, 8] + 1, all row-major.
__global__ void multiply_tile(float* out, const __nv_bfloat16* a, const __nv_bfloat16* b,
                              int skew) {
  __shared__ __align__(16) __nv_bfloat16 a_tile[16 * 16], b_tile[16 * 8];
  const int lane = threadIdx.x;
  for (int i = lane; i < 16 * 16; i += 32) a_tile[i] = a[i];
  for (int i = lane; i < 16 * 8; i += 32) b_tile[i] = b[i];
  __syncwarp();
  float d[4] = {1, 1, 1, 1};
  // The lanes that give no address to the second load hold ones that are out of bounds.
  asm volatile(
      "{ .reg .b32 a<4>, b<2>;"
      "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {a0, a1, a2, a3}, [%4];"
      "ldmatrix.sync.aligned.x2.trans.m8n8.shared.b16 {b0, b1}, [%5];"
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
      " {%0, %1, %2, %3}, {a0, a1, a2, a3}, {b0, b1}, {%0, %1, %2, %3}; }"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(shared_address(a_tile + lane % 16 * 16 + lane / 16 * 8)),
        "r"(shared_address(b_tile + lane * 8 + skew))
      : "memory");
  for (int r = 0; r < 4; ++r) out[(lane / 4 + r / 2 * 8) * 8 + lane % 4 * 2 + r % 2] = d[r];
}

TEST_CASE("ldmatrix and mma multiply a tile", "[warps]") {
  const auto value = [](int i) { return static_cast<float>(i * i % 17 - 8); };
  const Buffer<__nv_bfloat16> a(tabulate(256, [&](int i) { return __nv_bfloat16(value(i)); }));
  const Buffer<__nv_bfloat16> b(tabulate(128, [&](int i) { return __nv_bfloat16(value(i + 5)); }));
  const Buffer<float> out(128);
  const auto run = [&](int threads, int skew) {
    multiply_tile<<<1, threads>>>(out.get(), a.get(), b.get(), skew);
  };
  run(32, 0);
  CHECK(out.read() == tabulate(128, [&](int i) {
          float sum = 1;
          for (int k = 0; k < 16; ++k) sum += value(i / 8 * 16 + k) * value(k * 8 + i % 8 + 5);
          return sum;
        }));
  require_fault({"misaligned shared read"}, [&] { run(32, 4); });
  require_fault({"out-of-bounds shared read"}, [&] { run(32, 8); });
  require_fault({"needs all 32 lanes"}, [&] { run(31, 0); });
}

}  // namespace
}  // namespace gpusim::test
