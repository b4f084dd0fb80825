// Copies of boxes between global and shared memory. One thread starts each.
#pragma once

#include "kernels/core/hopper/barrier.cuh"
#include "kernels/core/hopper/tensor_map.h"

namespace dither::hopper {

// Of a box or a tile.
struct Corner {
  int batch, row, col;

  __device__ Corner moved(int rows, int cols) const { return {batch, row + rows, col + cols}; }
};

__device__ inline void load_box(void* target, const TensorMap& map, Corner at, Barrier& landed) {
  cuda::ptx::cp_async_bulk_tensor(cuda::ptx::space_cluster, cuda::ptx::space_global, target, &map,
                                  {at.col, at.row, at.batch}, &landed.state);
}

// One read from L2 lands in both blocks, and counts on the barrier of each.
__device__ inline void load_box_for_pair(void* target, const TensorMap& map, Corner at,
                                         Barrier& landed) {
  cuda::ptx::cp_async_bulk_tensor(cuda::ptx::space_cluster, cuda::ptx::space_global, target, &map,
                                  {at.col, at.row, at.batch}, &landed.state, std::uint16_t{0b11});
}

// Only as far as L2.
__device__ inline void prefetch_box(const TensorMap& map, Corner at) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map),
               "r"(at.col), "r"(at.row), "r"(at.batch));
}

__device__ inline void store_box(const TensorMap& map, Corner at, const void* source) {
  cuda::ptx::cp_async_bulk_tensor(cuda::ptx::space_global, cuda::ptx::space_shared, &map,
                                  {at.col, at.row, at.batch}, source);
  cuda::ptx::cp_async_bulk_commit_group();
}

// Until all of this thread's stores but the last kPending have left shared memory.
template <int kPending>
__device__ void wait_for_stores() {
  cuda::ptx::cp_async_bulk_wait_group_read(cuda::ptx::n32_t<kPending>{});
}

// Comes between a warp's own accesses to shared memory and a copy that one of its lanes starts
// there: copies take another path, which a barrier alone does not order.
__device__ inline void hand_to_copies() {
  cuda::ptx::fence_proxy_async(cuda::ptx::space_shared);
  __syncwarp();
}

}  // namespace dither::hopper
