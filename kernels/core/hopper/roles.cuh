// The shape that all Hopper kernels have. A block stays on its multiprocessor for many tiles. Two
// warpgroups, the consumers, do the arithmetic, while one thread of a third, the producer, keeps
// them fed.
#pragma once

#include <algorithm>

#include "kernels/core/card.h"
#include "kernels/core/hopper/barrier.cuh"

namespace dither::hopper {

constexpr int kGroupWarps = 4;
constexpr int kConsumers = 2;
constexpr int kConsumerWarps = kConsumers * kGroupWarps;
constexpr int kThreads = (kConsumerWarps + kGroupWarps) * kWarp;
constexpr int kSharedBytes = 227 * 1024;

// Known by the compiler to be the same in all lanes, so what follows from it needs no registers.
__device__ inline int uniform_warp() { return __shfl_sync(~0U, threadIdx.x / kWarp, 0); }

// Calls produce() in one thread, and consume(warp) in the consumers, who get most of the registers.
template <int kProducerRegisters, class Produce, class Consume>
__device__ void take_roles(Produce produce, Consume consume) {
  constexpr int kAtLaunch = 65536 / kThreads / 8 * 8;
  constexpr int kConsumerRegisters = (3 * kAtLaunch - kProducerRegisters) / kConsumers;
  const int warp = uniform_warp();
  if (warp >= kConsumerWarps) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kProducerRegisters));
    if (warp == kConsumerWarps && elected()) produce();
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kConsumerRegisters));
    consume(warp);
  }
}

__device__ inline void sync_warpgroup(int group) {
  asm volatile("bar.sync %0, %1;" ::"r"(1 + group), "n"(kGroupWarps * kWarp) : "memory");
}

// A warpgroup gives a buffer back to both producers, once its wgmmas have read it.
__device__ inline void release_in_pair(Handover& buffer, int warp) {
  if (warp % kGroupWarps < kPair && lane_id() == 0) {
    buffer.empty.arrive_in_block(warp % kGroupWarps);
  }
}

template <class Storage>
__device__ Storage& swizzled_storage() {
  static_assert(sizeof(Storage) <= kSharedBytes);
  extern __shared__ __align__(1024) std::byte swizzled_shared[];
  return *reinterpret_cast<Storage*>(swizzled_shared);
}

// The kernel deals out `tasks` among its clusters, or among its blocks if kBlocks is 1.
template <class Storage, int kBlocks, class Params>
void launch_persistent(const Cuda& cuda, const char* name, void (*kernel)(Params),
                       const Params& params, Index tasks) {
  require_that(name, tasks <= INT32_MAX / 2, "too many tiles for one launch");
  // A cluster that finds NCCL in its place starts late. With more and shorter clusters, the
  // hardware gives most of that work to the others.
  const Index waves = cuda.peers != nullptr ? 4 : 1;
  const Index clusters = std::min(tasks, waves * (multiprocessors() / kBlocks));
  launch(cuda, name, kernel, params, clusters * kBlocks, kThreads, sizeof(Storage));
}

}  // namespace dither::hopper
