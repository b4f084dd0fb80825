// Clusters: their launches, their barrier, and the shared memory of other blocks.
#include <cooperative_groups.h>

#include "test/gpusim/tests/hopper.cuh"

namespace gpusim::test {
namespace {

enum class Slip {
  kNone,
  kFirstBarrier,
  kRelaxed,
  kLastBarrier,
  kEarlyExit,
  kRank,
  kInitFence,
  kMask
};

__device__ void relaxed_barrier() {
  ptx::barrier_cluster_arrive(ptx::sem_relaxed);
  ptx::barrier_cluster_wait();
}

__global__ void __cluster_dims__(2) trade(int* out, Slip slip) {
  const auto cluster = cooperative_groups::this_cluster();
  __shared__ int value;
  value = 10 + cluster.block_rank();
  if (slip == Slip::kRelaxed) {
    relaxed_barrier();
  } else if (slip != Slip::kFirstBarrier) {
    cluster.sync();
  }
  if (slip == Slip::kEarlyExit && blockIdx.x == 0) return;
  out[blockIdx.x] =
      *cluster.map_shared_rank(&value, slip == Slip::kRank ? 2 : 1 - cluster.block_rank());
  if (slip == Slip::kNone) cluster.sync();
}

TEST_CASE("another block's memory is there only between two barriers", "[hopper]") {
  const Buffer<int> out(2);
  check_slips<Slip>([&](Slip slip) { trade<<<2, 1>>>(out.get(), slip); }, out, {11, 10},
                    {{Slip::kFirstBarrier, "no cluster barrier has shown"},
                     {Slip::kRelaxed, "race: shared read"},
                     {Slip::kLastBarrier, "has exited"},
                     {Slip::kEarlyExit, "exits without waiting"},
                     {Slip::kRank, "out-of-bounds shared read"}});
}

// Each of two blocks fetches half of the input for both.
__global__ void __cluster_dims__(2) share_load(int* out, const int* in, Slip slip) {
  __shared__ __align__(16) int tile[8];
  __shared__ uint64_t full;
  ptx::mbarrier_init(&full, 1);
  if (slip != Slip::kInitFence) ptx::fence_mbarrier_init(ptx::sem_release, ptx::scope_cluster);
  relaxed_barrier();
  expect_bytes(&full, sizeof tile);
  const uint16_t ranks = slip == Slip::kMask ? 0b111 : 0b11;
  ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile + 4 * blockIdx.x,
                     in + 4 * blockIdx.x, sizeof tile / 2, &full, ranks);
  await(&full, 0);
  for (int i = 0; i < 8; ++i) out[8 * blockIdx.x + i] = tile[i];
}

TEST_CASE("a multicast reaches blocks whose mbarriers it knows of", "[hopper]") {
  const Buffer<int> in(tabulate(8, [](int i) { return i; })), out(16);
  check_slips<Slip>(
      [&](Slip slip) { share_load<<<2, 1>>>(out.get(), in.get(), slip); }, out,
      tabulate(16, [](int i) { return i % 8; }),
      {{Slip::kInitFence, "uninitialised mbarrier"}, {Slip::kMask, "outside the cluster"}});
}

__global__ void __cluster_dims__(2) signal_peer(int* out, Slip slip) {
  const auto cluster = cooperative_groups::this_cluster();
  __shared__ uint64_t signalled;
  ptx::mbarrier_init(&signalled, 1);
  cluster.sync();
  if (blockIdx.x == 1) {
    ptx::mbarrier_arrive(ptx::sem_release, ptx::scope_cluster, ptx::space_cluster,
                         cluster.map_shared_rank(&signalled, 0));
  } else if (slip == Slip::kNone) {
    await(&signalled, 0);
  }
  out[blockIdx.x] = 1;
}

TEST_CASE("a block outlives the arrivals at its mbarriers", "[hopper]") {
  const Buffer<int> out(2);
  check_slips<Slip>([&](Slip slip) { signal_peer<<<2, 1>>>(out.get(), slip); }, out, {1, 1},
                    {{Slip::kLastBarrier, "before that block exits"}});
}

__global__ void write_ranks(int* out) {
  out[blockIdx.y * gridDim.x + blockIdx.x] = 100 * __clusterIdx().x + __clusterRelativeBlockRank();
}

TEST_CASE("clusters divide the grid, and have at most 8 blocks unless allowed 16", "[hopper]") {
  const Buffer<int> out(32);
  const auto launch = [&](dim3 grid, dim3 cluster) {
    cudaLaunchAttribute size{.id = cudaLaunchAttributeClusterDimension};
    size.val.clusterDim = {cluster.x, cluster.y, cluster.z};
    const cudaLaunchConfig_t config{.gridDim = grid, .blockDim = 1, .attrs = &size, .numAttrs = 1};
    return cudaLaunchKernelEx(&config, write_ranks, out.get());
  };
  REQUIRE_OK(launch({16, 2}, {4, 2}));
  CHECK(out.read() == tabulate(32, [](int i) { return i % 16 / 4 * 100 + i / 16 * 4 + i % 4; }));
  CHECK(launch(6, 4) == cudaErrorInvalidClusterSize);
  CHECK(launch(32, 16) == cudaErrorInvalidClusterSize);
  REQUIRE_OK(cudaFuncSetAttribute(write_ranks, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  REQUIRE_OK(launch(32, 16));
  CHECK(launch(32, 32) == cudaErrorInvalidClusterSize);
  REQUIRE_OK(cudaDeviceSynchronize());
  CHECK(cudaGetLastError() == cudaErrorInvalidClusterSize);
}

}  // namespace
}  // namespace gpusim::test
