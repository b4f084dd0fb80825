// Sums in a fixed order.
#pragma once

#include "kernels/core/launch.cuh"

namespace dither {

// The sum over each aligned group of kLanes lanes, in all of them.
template <int kLanes = kWarp>
__device__ float lane_sum(float value) {
#pragma unroll
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(~0U, value, distance);
  }
  return value;
}

template <int kLanes = kWarp>
__device__ float lane_max(float value) {
#pragma unroll
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    value = fmaxf(value, __shfl_xor_sync(~0U, value, distance));
  }
  return value;
}

// The sum over a block of kBlock threads, in all of them. Once per kernel for each kUse.
template <int kUse = 0>
__device__ float block_sum(float value) {
  constexpr int kWarps = kBlock / kWarp;
  __shared__ float warp_sums[kWarps];
  value = lane_sum(value);
  if (threadIdx.x % kWarp == 0) warp_sums[threadIdx.x / kWarp] = value;
  __syncthreads();
  return lane_sum<kWarps>(warp_sums[threadIdx.x % kWarps]);
}

// For a launch of slice_count(shape) blocks: calls term(place) for each pack of this block's slice,
// and keeps the sum of the results as the slice's partial sum, if there is a place for it.
template <int kAtOnce = 4, class Term>
__device__ void sum_slice(const Shape& shape, const Out& partials, Term term) {
  const Slice slice = slice_at(shape, blockIdx.x);
  float sum = 0;
#pragma unroll kAtOnce
  for (int i = threadIdx.x * kPack; i < slice.length; i += kBlock * kPack) {
    sum += term(Place{slice.start.batch, slice.start.row, slice.start.col + i});
  }
  if (!partials) return;
  sum = block_sum(sum);
  if (threadIdx.x == 0) partials.at<float>()[blockIdx.x] = sum;
}

}  // namespace dither
