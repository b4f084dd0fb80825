// What ordinary programs use and Dither's kernels do not.
#include <cuda_bf16.h>

#include <cstdio>
#include <cuda/barrier>

#undef NDEBUG
#include <cassert>

#include "test/gpusim/tests/support.h"

namespace gpusim::test {
namespace {

__constant__ int addend;
__device__ int total;

__device__ __noinline__ int2 divide(int a, int b) {
  if (b == 0) return {-1, -1};
  return {a / b, a % b};
}

__global__ void add_up() {
  const int2 parts = divide(100, threadIdx.x);
  const int sum = __reduce_add_sync(__activemask(), parts.x + parts.y + divide(addend, 2).x);
  if (threadIdx.x == 0) atomicAdd(&total, sum);
}

TEST_CASE("functions, variables and atomics across blocks", "[programs]") {
  int value = 6;
  REQUIRE_OK(cudaMemcpyToSymbol(addend, &value, sizeof value));
  add_up<<<500, 4>>>();
  REQUIRE_OK(cudaMemcpyFromSymbol(&value, total, sizeof value));
  CHECK(value == 500 * (-2 + 100 + 50 + 34 + 4 * 3));
  CHECK(cudaMemcpyToSymbol(addend, &value, sizeof value, 1) == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
}

__global__ void complain(int value) {
  printf("%s %03d %.1f %lld%%\n", "seen", value, value / 2.0, 1LL << 40);
  assert(value > 5);
}

TEST_CASE("printf prints, and a failed assertion is a fault", "[programs]") {
  require_fault({"seen 005 2.5 1099511627776%", "assertion failed: value > 5"}, [] {
    stdout = stderr;
    complain<<<1, 1>>>(5);
  });
}

__global__ void in_pairs(float* out, float a, float b) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(a, b);
  const float2 result = __bfloat1622float2(__hmax2(__hfma2(pair, pair, pair), __hneg2(pair)));
  out[0] = result.x;
  out[1] = result.y;
  out[2] = pair.x > pair.y ? static_cast<int>(pair.x) : 0;
}

TEST_CASE("arithmetic on pairs of bf16", "[programs]") {
  const Buffer<float> out(3);
  in_pairs<<<1, 1>>>(out.get(), 3, -0.5);
  CHECK(out.read() == std::vector<float>{12, 0.5, 3});
}

TEST_CASE("managed memory, and copies with a pitch", "[programs]") {
  float* managed = nullptr;
  REQUIRE_OK(cudaMallocManaged(&managed, 3 * sizeof(float)));
  in_pairs<<<1, 1>>>(managed, 3, -0.5);
  std::vector<float> ends(2);
  REQUIRE_OK(cudaMemcpy2D(ends.data(), 4, managed, 8, 4, 2, cudaMemcpyDeviceToHost));
  CHECK(ends == std::vector<float>{12, 3});
  CHECK(managed[1] == 0.5);
  REQUIRE_OK(cudaFree(managed));
}

__global__ void reverse_through_barrier(int* out, const int* in, bool waits) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> landed;
  __shared__ int staged[64];
  if (threadIdx.x == 0) init(&landed, 64);
  __syncthreads();
  cuda::memcpy_async(staged + threadIdx.x, in + threadIdx.x, cuda::aligned_size_t<4>(4), landed);
  waits ? landed.arrive_and_wait() : __syncthreads();
  out[threadIdx.x] = staged[63 - threadIdx.x];
}

TEST_CASE("libcu++'s barrier waits for cp.async", "[programs]") {
  const Buffer<int> in(tabulate(64, [](int i) { return i; })), out(64);
  reverse_through_barrier<<<1, 64>>>(out.get(), in.get(), true);
  CHECK(out.read() == tabulate(64, [](int i) { return 63 - i; }));
  require_fault({"a wait for an earlier cp.async write"},
                [&] { reverse_through_barrier<<<1, 64>>>(out.get(), in.get(), false); });
}

// All its values are live at once.
__global__ void hoard(volatile float* values) {
  float kept[96];
#pragma unroll
  for (int i = 0; i < 96; ++i) kept[i] = values[i];
#pragma unroll
  for (int i = 0; i < 96; ++i) values[96 + threadIdx.x] = kept[95 - i];
}

TEST_CASE("a block's registers, as ptxas counted them, must fit", "[programs]") {
  cudaFuncAttributes attributes{};
  REQUIRE_OK(cudaFuncGetAttributes(&attributes, hoard));
  REQUIRE((attributes.numRegs > 96 && attributes.numRegs <= 128));
  int blocks = 0;
  REQUIRE_OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, hoard, 128, 0));
  CHECK(blocks == 4);
  const Buffer values(std::vector<float>(96 + 1024));
  hoard<<<1, 512>>>(values.get());
  REQUIRE_OK(cudaGetLastError());
  hoard<<<1, 544>>>(values.get());
  CHECK(cudaGetLastError() == cudaErrorLaunchOutOfResources);
}

__global__ void find_base(int* out) {
  extern __shared__ __align__(16) char dynamic[];
  *out = __cvta_generic_to_shared(dynamic) % 1024;
}

TEST_CASE("dynamic shared memory can be aligned as declared and no better", "[shared-base]") {
  const Buffer<int> out(1);
  find_base<<<1, 1, 16>>>(out.get());
  CHECK(out.read()[0] == 16);
}

}  // namespace
}  // namespace gpusim::test
