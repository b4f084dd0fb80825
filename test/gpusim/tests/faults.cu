// Each check on kernels and launches, with a planted fault and its right twin.
#include <omp.h>

#include <algorithm>
#include <cmath>

#include "test/gpusim/tests/support.h"

namespace gpusim::test {
namespace {

bool is_poison(float value) { return std::isnan(value); }

constexpr int kStoreLine = __LINE__ + 1;
__global__ void store_at(float* out, int shift) { out[static_cast<int>(threadIdx.x) + shift] = 1; }

__global__ void copy_four(float4* out, const float4* in) { *out = *in; }

TEST_CASE("global accesses stay inside their own allocation", "[faults]") {
  const Buffer<float> before(64), out(64), after(64);
  store_at<<<1, 64>>>(out.get(), 0);
  CHECK(out.read() == std::vector<float>(64, 1));
  require_fault({"out-of-bounds global write of 4 bytes", "offset 256", "store_at(float*, int)",
                 "faults.cu:" + std::to_string(kStoreLine), "(0, 0, 0)", "(63, 0, 0)"},
                [&] { store_at<<<1, 64>>>(out.get(), 1); });
  require_fault({"offset -4"}, [&] { store_at<<<1, 64>>>(out.get(), -1); });
  require_fault({"out-of-bounds"}, [&] { store_at<<<1, 64>>>(out.get(), 64); });
  require_fault({"out-of-bounds"}, [&] {
    cudaFree(out.get());
    store_at<<<1, 64>>>(out.get(), 0);
  });
}

TEST_CASE("host and device cannot follow each other's pointers", "[faults]") {
  const Buffer<float> device(1);
  float* pinned = nullptr;
  REQUIRE_OK(cudaMallocHost(&pinned, sizeof(float)));
  store_at<<<1, 1>>>(pinned, 0);
  REQUIRE_OK(cudaDeviceSynchronize());
  CHECK(*pinned == 1);
  REQUIRE_OK(cudaFreeHost(pinned));

  float pageable = 0;
  require_fault({"out-of-bounds"}, [&] { store_at<<<1, 1>>>(&pageable, 0); });
  require_fault({}, [&] { *static_cast<volatile float*>(device.get()) = 1; });
}

TEST_CASE("a vector is aligned as a whole", "[faults]") {
  const Buffer<float> values(tabulate(8, [](int i) { return static_cast<float>(i); }));
  const auto copy_from = [&](int first) {
    copy_four<<<1, 1>>>(reinterpret_cast<float4*>(values.get()),
                        reinterpret_cast<float4*>(values.get() + first));
  };
  copy_from(4);
  CHECK(values.read()[0] == 4);
  require_fault({"misaligned global read of 16 bytes"}, [&] { copy_from(2); });
}

enum class Place { kStatic, kDynamic, kLocal, kGeneric };

// Writes `count` elements of an array of eight, and reads one.
template <Place kPlace>
__global__ void use_array(float* out, int count, int index) {
  __shared__ float fixed[8];
  extern __shared__ float dynamic[];
  float local[8];
  volatile float* array = kPlace == Place::kStatic    ? fixed
                          : kPlace == Place::kDynamic ? dynamic
                          : kPlace == Place::kLocal   ? local
                          : count < 0                 ? out
                                                      : fixed;
  for (int i = 0; i < count; ++i) array[i] = i;
  *out = array[index];
}

TEST_CASE("shared and local arrays are bounded and start unwritten", "[faults]") {
  const auto check = [](auto kernel, const std::string& space) {
    const Buffer<float> out(1);
    const auto run = [&](int count, int index) {
      kernel<<<1, 1, 8 * sizeof(float)>>>(out.get(), count, index);
      return out.read()[0];
    };
    CHECK(run(8, 7) == 7);
    if (space == "local") {
      CHECK(is_poison(run(7, 7)));
    } else {
      require_fault({"uninitialised shared read"}, [&] { run(7, 7); });
    }
    require_fault({"out-of-bounds " + space + " write"}, [&] { run(9, 7); });
    require_fault({"out-of-bounds " + space + " read"}, [&] { run(8, -1); });
  };
  check(use_array<Place::kStatic>, "shared");
  check(use_array<Place::kDynamic>, "shared");
  check(use_array<Place::kGeneric>, "shared");
  check(use_array<Place::kLocal>, "local");
}

struct Table {
  float values[200];
};

__global__ void look_up(const __grid_constant__ Table table, float* out, int shift) {
  out[threadIdx.x] = table.values[threadIdx.x + shift];
}

TEST_CASE("parameters can be indexed, within bounds", "[faults]") {
  Table table{};
  for (int i = 0; i < 200; ++i) table.values[i] = i;
  const Buffer<float> out(32);
  look_up<<<1, 32>>>(table, out.get(), 168);
  CHECK(out.read() == tabulate(32, [](int i) { return i + 168.0F; }));
  require_fault({"out-of-bounds parameter read"},
                [&] { look_up<<<1, 32>>>(table, out.get(), 200); });
}

// Only the first block sets the register, and sets the shared value.
__global__ void set_in_first_block(float* out, bool reads_shared) {
  __shared__ volatile float shared;
  asm volatile(
      "{ .reg .pred p; .reg .f32 x; setp.eq.u32 p, %1, 0; @p mov.f32 x, 0f3F800000; mov.f32 %0, x; "
      "}"
      : "=f"(out[blockIdx.x])
      : "r"(blockIdx.x));
  if (blockIdx.x == 0) shared = 1;
  if (reads_shared) out[blockIdx.x] = shared;
}

TEST_CASE("fresh memory is poison, and no block inherits from another", "[faults]") {
  const Buffer<float> out(32);
  CHECK(is_poison(out.read()[31]));
  require_fault({"uninitialised shared read", "(1, 0, 0)"}, [&] {
    omp_set_num_threads(1);
    set_in_first_block<<<2, 1>>>(out.get(), true);
  });
  set_in_first_block<<<32, 1>>>(out.get(), false);
  const std::vector<float> values = out.read();
  CHECK(values[0] == 1);
  CHECK(std::all_of(values.begin() + 1, values.end(), is_poison));
}

__global__ void shuffle_among(float* out, unsigned lanes, unsigned members) {
  if (threadIdx.x < lanes) out[threadIdx.x] = __shfl_xor_sync(members, threadIdx.x, 1);
  __syncthreads();
}

TEST_CASE("a shuffle's mask names the lanes that take part", "[faults]") {
  const Buffer<float> out(32);
  shuffle_among<<<1, 32>>>(out.get(), 4, 0xf);
  CHECK(out.read()[2] == 3);
  shuffle_among<<<1, 32>>>(out.get(), 3, 0x7);
  CHECK(out.read()[2] == static_cast<float>(UINT32_MAX));
  require_fault({"deadlock"}, [&] { shuffle_among<<<1, 32>>>(out.get(), 4, 0xff); });
  require_fault({"its own member mask"}, [&] { shuffle_among<<<1, 32>>>(out.get(), 4, 0x3); });
}

__global__ void add_plainly(int* x) { asm("add.s32 %0, %0, 1;" : "+r"(*x)); }
__global__ void add_saturating(int* x) { asm("add.sat.s32 %0, %0, 1;" : "+r"(*x)); }
__global__ void signal_profiler(int*) { asm("pmevent 1;"); }
__global__ void read_counter(int* x) { asm("mov.u32 %0, %pm0;" : "=r"(*x)); }

TEST_CASE("what gpusim does not know is an error", "[faults]") {
  const Buffer<int> x(std::vector{1});
  add_plainly<<<1, 1>>>(x.get());
  CHECK(x.read()[0] == 2);
  require_fault({"unknown modifier .sat", "faults.cu:"},
                [&] { add_saturating<<<1, 1>>>(x.get()); });
  require_fault({"unknown instruction", "pmevent"}, [&] { signal_profiler<<<1, 1>>>(x.get()); });
  require_fault({"unknown name %pm0"}, [&] { read_counter<<<1, 1>>>(x.get()); });
}

__global__ void unbounded() {}
__global__ void __launch_bounds__(128) bounded() {}

cudaError_t launch(void (*kernel)(), dim3 grid, dim3 block, int shared_bytes = 0) {
  kernel<<<grid, block, shared_bytes>>>();
  const cudaError_t peeked = cudaPeekAtLastError();
  CHECK(cudaGetLastError() == peeked);
  REQUIRE_OK(cudaGetLastError());
  return peeked;
}

TEST_CASE("launches keep to the limits on their size", "[faults][limits]") {
  REQUIRE_OK(launch(unbounded, {1, 65535}, 1));
  REQUIRE_OK(launch(unbounded, 1, {4, 4, 64}));
  for (const dim3 grid : {dim3(0), dim3(1, 0), dim3(1, 65536), dim3(1, 1, 65536), dim3(1U << 31)}) {
    CHECK(launch(unbounded, grid, 1) == cudaErrorInvalidConfiguration);
  }
  for (const dim3 block : {dim3(0), dim3(1025), dim3(32, 33), dim3(1, 1, 65)}) {
    CHECK(launch(unbounded, 1, block) == cudaErrorInvalidConfiguration);
  }
  REQUIRE_OK(launch(bounded, 1, {64, 2}));
  CHECK(launch(bounded, 1, 129) == cudaErrorInvalidValue);
}

TEST_CASE("more than 48 KB of shared memory must be asked for", "[faults][limits]") {
  cudaDeviceProp device{};
  REQUIRE_OK(cudaGetDeviceProperties(&device, 0));
  CHECK(std::string(device.name) == "gpusim");
  int most = 0;
  REQUIRE_OK(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  CHECK(most == (device.major == 9 ? 227 : 163) << 10);

  REQUIRE_OK(launch(unbounded, 1, 1, 48 << 10));
  CHECK(launch(unbounded, 1, 1, (48 << 10) + 1) == cudaErrorInvalidValue);
  constexpr auto kLimit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  REQUIRE_OK(cudaFuncSetAttribute(unbounded, kLimit, most));
  REQUIRE_OK(launch(unbounded, 1, 1, most));
  CHECK(launch(unbounded, 1, 1, most + 1) == cudaErrorInvalidValue);
  CHECK(cudaFuncSetAttribute(unbounded, kLimit, most + 1) == cudaErrorInvalidValue);
  // Static shared memory counts against the same limit.
  CHECK(cudaFuncSetAttribute(set_in_first_block, kLimit, most) == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
}

}  // namespace
}  // namespace gpusim::test
