// The rules on shared memory, barriers and streams, each with a planted fault and its right twin.
// Most of the faults would give the right answer in one order of the warps, or in both.
#include <cuda_pipeline.h>

#include "test/gpusim/tests/support.h"

namespace gpusim::test {
namespace {

// Runs a kernel of one block with its `right` set, and then without.
void check_twins(void (*kernel)(int*, bool), int threads, int expected,
                 const std::vector<std::string>& phrases) {
  const Buffer out(std::vector{0, 11, 22, 33});
  kernel<<<1, threads>>>(out.get(), true);
  CHECK(out.read()[0] == expected);
  require_fault(phrases, [&] { kernel<<<1, threads>>>(out.get(), false); });
}

constexpr int kHandOverLine = __LINE__;
template <class T>
__global__ void hand_over(int* out, bool right) {
  __shared__ T shared;
  if (threadIdx.x == 0) shared = out[1];
  if (right) __syncthreads();
  if (threadIdx.x == 32) *out = shared;
}

__global__ void overwrite(int* out, bool right) {
  __shared__ volatile int shared;
  if (threadIdx.x == 0) shared = 1;
  __syncthreads();
  if (threadIdx.x == 0) *out = shared;
  if (right) __syncthreads();
  if (threadIdx.x == 32) shared = 2;
}

__global__ void write_neighbours(int* out, bool right) {
  __shared__ volatile char bytes[64];
  bytes[right ? threadIdx.x : threadIdx.x % 32] = 5;
  __syncthreads();
  if (threadIdx.x == 0) *out = bytes[31];
}

TEST_CASE("warps race without a barrier, whichever runs first", "[races]") {
  const auto line = [](int n) { return "races.cu:" + std::to_string(kHandOverLine + n); };
  for (const auto kernel : {hand_over<int>, hand_over<volatile int>}) {
    check_twins(kernel, 64, 11,
                {"race: shared read at 0x", "hand_over", line(6), "(32, 0, 0)", line(4)});
  }
  check_twins(overwrite, 64, 1, {"race: shared", "ld.volatile", "(32, 0, 0)"});
  check_twins(write_neighbours, 64, 5, {"race: shared write", "earlier write"});
}

__global__ void swap_in_warp(int* out, bool right) {
  __shared__ volatile int values[32];
  values[threadIdx.x] = threadIdx.x;
  __syncwarp(right ? ~0U : 0xffffU << (threadIdx.x & 16));
  const int value = values[31 - threadIdx.x];
  if (threadIdx.x == 0) *out = value;
}

TEST_CASE("lanes race unless one __syncwarp names them both", "[races]") {
  check_twins(swap_in_warp, 32, 31, {"race: shared read", "(31, 0, 0)"});
}

// Warp 0 tells warp 1 through barrier 1, in which warp 2 has no part.
__global__ void tell_one_warp(int* out, bool right) {
  __shared__ volatile int shared;
  if (threadIdx.x == 0) shared = 7;
  if (threadIdx.x / 32 == 0) asm volatile("bar.arrive 1, 64;");
  if (threadIdx.x / 32 == 1) asm volatile("bar.sync 1, 64;");
  if (threadIdx.x == (right ? 32 : 64)) *out = shared;
}

__global__ void await_count(int* out, bool right) {
  asm volatile("bar.sync 2, %0;" ::"r"(right ? 64 : 96));
  const int count = __syncthreads_count(threadIdx.x % 4 == 0);
  const int verdicts =
      100 * __syncthreads_or(threadIdx.x == 40) + 1000 * __syncthreads_and(threadIdx.x > 0);
  if (threadIdx.x == 0) *out = count + verdicts;
}

__global__ void part_ways(int* out, bool right) {
  asm volatile("bar.sync %0;" ::"r"(right ? 3 : threadIdx.x / 32));
  if (threadIdx.x == 0) *out = 1;
}

TEST_CASE("a named barrier orders only its own threads, and needs them all", "[races]") {
  check_twins(tell_one_warp, 96, 7, {"race: shared read", "(64, 0, 0)"});
  check_twins(await_count, 64, 116, {"deadlock", "bar.sync", "races.cu:"});
  check_twins(part_ways, 64, 1, {"deadlock"});
}

__global__ void count_threads(int* out, bool right) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  atomicAdd(&count, 1);
  if (right) __syncthreads();
  if (threadIdx.x == 63) *out = count;
}

__global__ void spin_on_flag(int* out, bool right) {
  __shared__ int flag, message;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 32) {
    message = out[2];
    __threadfence_block();
    if (right) atomicExch(&flag, 1);
  }
  if (threadIdx.x != 0) return;
  while (atomicAdd(&flag, 0) == 0) continue;
  __threadfence_block();
  *out = message;
}

TEST_CASE("atomics race only with other accesses, and a spin must end", "[races]") {
  check_twins(count_threads, 64, 64, {"race", "atomic write"});
  check_twins(spin_on_flag, 64, 22, {"deadlock", "atom."});
}

enum class Slip { kWait, kBarrier, kReuse };

// Thread 0 copies two values, one after the other into one place, for thread 32.
template <Slip kSlip>
__global__ void stream_through(int* out, bool right) {
  __shared__ int staged;
  int sum = 0;
  for (int i = 1; i <= 2; ++i) {
    if (threadIdx.x == 0) __pipeline_memcpy_async(&staged, out + i, sizeof staged);
    __pipeline_commit();
    if (right || kSlip != Slip::kWait) __pipeline_wait_prior(0);
    if (right || kSlip != Slip::kBarrier) __syncthreads();
    if (threadIdx.x == 32) sum += *static_cast<volatile int*>(&staged);
    if (right || kSlip != Slip::kReuse) __syncthreads();
  }
  if (threadIdx.x == 32) *out = sum;
}

TEST_CASE("a cp.async needs its wait, then a barrier, and a buffer that is free", "[races]") {
  check_twins(stream_through<Slip::kWait>, 64, 33, {"a wait for an earlier cp.async write"});
  check_twins(stream_through<Slip::kBarrier>, 64, 33, {"no barrier orders it", "cp.async"});
  check_twins(stream_through<Slip::kReuse>, 64, 33, {"race"});
}

__global__ void fill_half(int* values, int half) { values[32 * half + threadIdx.x] = half; }
__global__ void read_one(int* out, const int* values, int index) { *out = values[index]; }

TEST_CASE("global memory is written before it is read, and copies carry the gaps", "[races]") {
  const Buffer<int> values(64), copy(64), out(1);
  fill_half<<<1, 32>>>(values.get(), 1);
  REQUIRE_OK(cudaMemcpy(copy.get(), values.get(), values.bytes(), cudaMemcpyDeviceToDevice));
  for (const int* source : {values.get(), copy.get()}) {
    read_one<<<1, 1>>>(out.get(), source, 32);
    CHECK(out.read()[0] == 1);
    require_fault({"uninitialised global read at 0x", "offset 124", "read_one", "races.cu:"},
                  [&] { read_one<<<1, 1>>>(out.get(), source, 31); });
  }
}

TEST_CASE("two streams share a buffer only by events, or by reading", "[races]") {
  const Buffer values(std::vector(64, 9)), out(std::vector(2, 0));
  cudaStream_t first = nullptr, second = nullptr;
  cudaEvent_t event = nullptr;
  for (cudaStream_t* stream : {&first, &second}) REQUIRE_OK(cudaStreamCreate(stream));
  REQUIRE_OK(cudaEventCreate(&event));
  const auto write = [&](cudaStream_t stream, int half) {
    fill_half<<<1, 32, 0, stream>>>(values.get(), half);
  };
  const auto read = [&](cudaStream_t stream) {
    read_one<<<1, 1, 0, stream>>>(out.get() + (stream == second), values.get(), 40);
  };

  write(first, 0);
  read(first);
  read(second);
  CHECK(out.read() == std::vector{9, 9});
  write(first, 1);
  REQUIRE_OK(cudaEventRecord(event, first));
  REQUIRE_OK(cudaStreamWaitEvent(second, event));
  read(second);
  CHECK(out.read()[1] == 1);
  read(first);
  REQUIRE_OK(cudaStreamSynchronize(first));
  write(second, 1);
  REQUIRE_OK(cudaDeviceSynchronize());

  require_fault(
      {"race between streams", "offset 160", "fill_half", "read_one", "races.cu:", "thread"}, [&] {
        write(first, 1);
        read(second);
      });
  require_fault({"this global write", "the read by"}, [&] {
    read(first);
    write(second, 1);
  });
  // The host's wait comes too late to order them.
  require_fault({"this global write", "the write by"}, [&] {
    write(first, 0);
    write(second, 0);
    cudaStreamSynchronize(second);
  });
}

}  // namespace
}  // namespace gpusim::test
