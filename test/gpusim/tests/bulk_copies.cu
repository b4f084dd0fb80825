// mbarriers, bulk copies, tensor maps and their encoder.
#include "test/gpusim/tests/hopper.cuh"

namespace gpusim::test {
namespace {

enum class Slip {
  kNone,
  kInitBarrier,
  kLoadWait,
  kFewerBytes,
  kMoreBytes,
  kExtraArrival,
  kProxyFence,
  kStoreBarrier,
  kStoreWait,
  kLastWait,
  kMisaligned,
  kOverrun,
  kClobber,
};

// out = in + 1, in two rounds through one buffer.
__global__ void increment(int* out, const int* in, Slip slip) {
  __shared__ __align__(16) int tile[64];
  __shared__ uint64_t full;
  const bool leads = threadIdx.x == 0;
  if (leads) ptx::mbarrier_init(&full, 1);
  if (slip != Slip::kInitBarrier) __syncthreads();
  if (slip == Slip::kClobber && leads) *static_cast<volatile uint64_t*>(&full) = 0;
  for (int round = 0; round < 2; ++round) {
    if (leads) {
      constexpr uint32_t kHalf = sizeof tile / 2;
      expect_bytes(&full, (slip == Slip::kFewerBytes  ? 1
                           : slip == Slip::kMoreBytes ? 3
                                                      : 2) *
                              kHalf);
      if (slip == Slip::kExtraArrival) ptx::mbarrier_arrive(&full);
      const int* from = in + 64 * round +
                        (slip == Slip::kMisaligned ? 1
                         : slip == Slip::kOverrun  ? 4
                                                   : 0);
      for (const int half : {0, 32}) {
        ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile + half, from + half, kHalf,
                           &full);
      }
    }
    if (slip != Slip::kLoadWait) await(&full, round);
    ++tile[threadIdx.x];
    if (slip != Slip::kProxyFence) ptx::fence_proxy_async(ptx::space_shared);
    if (slip != Slip::kStoreBarrier) __syncthreads();
    if (!leads) continue;
    ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out + 64 * round, tile, sizeof tile);
    ptx::cp_async_bulk_commit_group();
    if (slip != (round == 0 ? Slip::kStoreWait : Slip::kLastWait)) {
      ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>{});
    }
  }
}

TEST_CASE("a bulk copy needs its waits, its fence and the right count of bytes", "[hopper]") {
  const Buffer<int> in(tabulate(128, [](int i) { return i; })), out(128);
  check_slips<Slip>([&](Slip slip) { increment<<<1, 64>>>(out.get(), in.get(), slip); }, out,
                    tabulate(128, [](int i) { return i + 1; }),
                    {{Slip::kInitBarrier, "uninitialised mbarrier"},
                     {Slip::kLoadWait, "shared read at"},
                     {Slip::kFewerBytes, "a wait for an earlier bulk-copy write"},
                     {Slip::kMoreBytes, "lacks 0 of 1 arrivals and 128 bytes"},
                     {Slip::kExtraArrival, "too many arrivals"},
                     {Slip::kProxyFence, "missing proxy fence"},
                     {Slip::kStoreBarrier, "shared bulk-copy read at"},
                     {Slip::kStoreWait, "a wait for an earlier bulk-copy read"},
                     {Slip::kLastWait, "exits without waiting"},
                     {Slip::kMisaligned, "misaligned global read"},
                     {Slip::kOverrun, "out-of-bounds global read"},
                     {Slip::kClobber, "no mbarrier.inval"}});
}

// The arguments for a box of 8 x 4 in a tensor of 10 x 6 words, whose rows are 12 apart.
struct Encoding {
  void* base;
  cuuint32_t rank = 2;
  cuuint64_t sizes[2] = {10, 6};
  cuuint64_t stride = 48;
  cuuint32_t box[2] = {8, 4};
  cuuint32_t steps[2] = {1, 1};
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;

  CUresult into(CUtensorMap* map) const {
    void* encode = nullptr;
    REQUIRE_OK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, 0));
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
        map, CU_TENSOR_MAP_DATA_TYPE_INT32, rank, base, sizes, &stride, box, steps,
        CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }
};

// Loads the box at `from`, shows it in `seen`, and stores it at `to`.
__global__ void move_box(const __grid_constant__ CUtensorMap map, int* seen, int2 from, int2 to,
                         int skew) {
  __shared__ __align__(128) int room[64];
  __shared__ uint64_t full;
  int* box = room + skew;
  ptx::mbarrier_init(&full, 1);
  expect_bytes(&full, 32 * sizeof(int));
  ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, box, &map, {from.x, from.y},
                            &full);
  await(&full, 0);
  for (int i = 0; i < 32; ++i) seen[i] = box[i];
  ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &map, {to.x, to.y}, box);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>{});
}

TEST_CASE("a box is filled with zeros, and clipped, where it leaves its tensor", "[hopper]") {
  const Buffer<int> tensor(tabulate(72, [](int i) { return i + 1; })), seen(32);
  CUtensorMap map;
  REQUIRE(Encoding{tensor.get()}.into(&map) == CUDA_SUCCESS);
  const auto move = [&](int2 from, int2 to, int skew = 0) {
    move_box<<<1, 1>>>(map, seen.get(), from, to, skew);
  };
  const auto loaded = [](int i) { return i % 8 < 4 || i < 8 ? 0 : (i / 8 - 1) * 12 + i % 8 - 3; };
  move({-4, -1}, {4, 3});
  CHECK(seen.read() == tabulate(32, loaded));
  CHECK(tensor.read() == tabulate(72, [&](int i) {
          const int x = i % 12, y = i / 12;
          return x >= 4 && x < 10 && y >= 3 ? loaded((y - 3) * 8 + x - 4) : i + 1;
        }));

  require_fault({"misaligned box"}, [&] { move({1, 0}, {0, 0}); });
  require_fault({"negative coordinate"}, [&] { move({0, 0}, {0, -1}); });
  require_fault({"misaligned shared write"}, [&] { move({0, 0}, {0, 0}, 4); });
  REQUIRE(Encoding{.base = tensor.get(), .sizes = {10, 7}}.into(&map) == CUDA_SUCCESS);
  require_fault({"out-of-bounds global read"}, [&] { move({0, 4}, {0, 0}); });
  map = {};
  require_fault({"did not come from the encoder"}, [&] { move({0, 0}, {0, 0}); });
}

TEST_CASE("the encoder refuses what the driver's manual forbids", "[hopper]") {
  const Buffer<int> tensor(72);
  int* base = tensor.get();
  CUtensorMap map;
  CHECK(Encoding{.base = base, .box = {8, 256}, .swizzle = CU_TENSOR_MAP_SWIZZLE_32B}.into(&map) ==
        CUDA_SUCCESS);
  for (const Encoding& wrong : std::vector<Encoding>{
           {.base = base + 1},
           {.base = base, .rank = 0},
           {.base = base, .rank = 6},
           {.base = base, .sizes = {10, 0}},
           {.base = base, .sizes = {10, (1ULL << 32) + 1}},
           {.base = base, .stride = 40},
           {.base = base, .stride = 1ULL << 40},
           {.base = base, .box = {8, 257}},
           {.base = base, .box = {6, 4}},
           {.base = base, .steps = {1, 0}},
           {.base = base, .box = {16, 4}, .swizzle = CU_TENSOR_MAP_SWIZZLE_32B}}) {
    CHECK(wrong.into(&map) == CUDA_ERROR_INVALID_VALUE);
  }
}

}  // namespace
}  // namespace gpusim::test
