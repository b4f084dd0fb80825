// How Hopper's warps wait for each other, for copies, and for the other block of their cluster.
#pragma once

#include <cuda/ptx>

#include "kernels/core/launch.cuh"

namespace dither::hopper {

// A cluster is always two blocks.
constexpr int kPair = 2;

__device__ inline int block_rank() { return blockIdx.x % kPair; }

// True in one lane of the warp, always the same. The compiler then knows that there is only one.
__device__ inline bool elected() {
  std::uint32_t chosen;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.b32 %0, 1, 0, p; }"
               : "=r"(chosen));
  return chosen;
}

// The place that `local` has in the shared memory of block `rank`.
__device__ inline std::uint32_t address_in_block(const void* local, int rank) {
  std::uint32_t address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(address)
      : "r"(ptx::shared_address(local)), "r"(rank));
  return address;
}

// An mbarrier. A phase ends when all arrivals are in, and all bytes that they announced have
// landed. Phases count from 0, and a wait for phase −1 returns at once.
struct Barrier {
  std::uint64_t state;

  __device__ void init(std::uint32_t arrivals) { cuda::ptx::mbarrier_init(&state, arrivals); }
  __device__ void arrive() { cuda::ptx::mbarrier_arrive(&state); }
  __device__ void arrive_and_expect(std::uint32_t bytes) {
    cuda::ptx::mbarrier_arrive_expect_tx(cuda::ptx::sem_release, cuda::ptx::scope_cta,
                                         cuda::ptx::space_shared, &state, bytes);
  }
  __device__ void wait(int phase) {
    while (!cuda::ptx::mbarrier_try_wait_parity(&state, phase & 1)) continue;
  }

  // Enough to give a buffer back. It passes no stores on, and so needs no fence.
  __device__ void arrive_in_block(int rank) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(address_in_block(this, rank))
                 : "memory");
  }
  // These two also pass on stores into the other block.
  __device__ void publish_in_block(int rank) {
    asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(
                     address_in_block(this, rank))
                 : "memory");
  }
  __device__ void wait_for_published(int phase) {
    while (!cuda::ptx::mbarrier_try_wait_parity(cuda::ptx::sem_acquire, cuda::ptx::scope_cluster,
                                                &state, phase & 1)) {
      continue;
    }
  }
};

// A buffer's two barriers. Its uses count from 0.
struct Handover {
  Barrier full, empty;

  __device__ void init(int readers) {
    full.init(1);
    empty.init(readers);
  }
  // For the producer, before it starts the copies that end on `full`.
  __device__ void claim(int use, int bytes) {
    empty.wait(use - 1);
    full.arrive_and_expect(bytes);
  }
};

// Lets both blocks see the barriers that they have made. A plain arrival would fence all memory.
__device__ inline void begin_cluster() {
  cuda::ptx::fence_mbarrier_init(cuda::ptx::sem_release, cuda::ptx::scope_cluster);
  cuda::ptx::barrier_cluster_arrive(cuda::ptx::sem_relaxed);
  cuda::ptx::barrier_cluster_wait();
}

// A block must outlive the other's arrivals and copies.
__device__ inline void end_cluster() {
  cuda::ptx::barrier_cluster_arrive();
  cuda::ptx::barrier_cluster_wait();
}

}  // namespace dither::hopper
