// Launching, and the two ways in which simple kernels deal out a tensor: a pack to each thread,
// or a slice to each block.
#pragma once

#include "kernels/core/context.h"
#include "kernels/core/cuda_status.h"
#include "kernels/core/pack.cuh"

// Arguments stay in constant memory even where a kernel takes their address.
#define DITHER_ARGS const __grid_constant__

namespace dither {

constexpr int kWarp = 32;
constexpr int kBlock = 256;

__device__ inline int lane_id() { return threadIdx.x % kWarp; }
__device__ inline int warp_id() { return threadIdx.x / kWarp; }

template <class Params>
void launch(const Cuda& cuda, const char* name, void (*kernel)(Params), const Params& params,
            Index blocks, dim3 threads, int shared_bytes) {
  require_that(name, blocks <= INT32_MAX, "too many blocks for one launch");
  if (shared_bytes > 0) {
    check_cuda(name, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          shared_bytes));
  }
  kernel<<<static_cast<unsigned>(blocks), threads, shared_bytes, cuda.stream>>>(params);
  check_cuda(name, cudaGetLastError());
}

template <class Args>
void launch(const Cuda& cuda, void (*kernel)(Args), const Args& args, Index blocks,
            dim3 threads = kBlock, int shared_bytes = 0) {
  launch(cuda, Args::kName, kernel, args, blocks, threads, shared_bytes);
}

// One thread for every kValues values of `shape`. The kernel finds its own with find_pack.
template <int kValues = kPack, class Args>
void launch_packs(const Cuda& cuda, void (*kernel)(Args), const Args& args, const Shape& shape) {
  const Index threads = shape.elements() / kValues;
  require_that(Args::kName, threads <= INT32_MAX, "too many values for one launch");
  launch(cuda, kernel, args, ceil_div(threads, kBlock));
}

// False for the spare threads of the last block. Divides in 32 bits, which is far cheaper than 64.
template <int kValues = kPack>
__device__ bool find_pack(const Shape& shape, Place& place) {
  const unsigned thread = blockIdx.x * kBlock + threadIdx.x;
  const auto packs = static_cast<unsigned>(static_cast<std::uint64_t>(shape.cols) / kValues);
  const auto rows = static_cast<unsigned>(shape.rows);
  const unsigned row = thread / packs;
  place = {row / rows, row % rows, Index{thread % packs} * kValues};
  return place.batch < shape.batch;
}

}  // namespace dither
