// One thread asks the tensor memory accelerator for whole boxes. It finds the addresses, swizzles,
// fills in zeros past an edge, and counts the bytes on an mbarrier.
//
// Bound by waiting: all warps meet at each step, and no product is under way while they do.
#include "kernels/matmul/ladder/warpgroups.cuh"

namespace dither::kernels::ladder {
namespace {

struct Storage {
  BoxStage stages[2];
  Barrier full[2];
};

__global__ void __launch_bounds__(kGroupThreads) multiply(DITHER_ARGS Mapped params) {
  auto& shared = swizzled_storage<Storage>();
  const Tile<kTileSide> tile(params.result);
  const int warp = uniform_warp();
  const auto fetch = [&](int step) {
    if (threadIdx.x != 0 || step == params.steps) return;
    shared.full[step % 2].arrive_and_expect(sizeof(BoxStage));
    params.load(shared.stages[step % 2], tile, step, shared.full[step % 2]);
  };
  if (threadIdx.x == 0) {
    for (Barrier& barrier : shared.full) barrier.init(1);
  }
  GroupSums sums;
  fetch(0);
#pragma unroll 1
  for (int step = 0; step < params.steps; ++step) {
    __syncthreads();  // every warp has left the other stage
    fetch(step + 1);
    shared.full[step % 2].wait(step / 2);
    start_product(sums, shared.stages[step % 2], warp);
    wait_for_products<0>(sums);
  }
  store_sums(params.result, tile, sums, warp);
}

}  // namespace

void tma(const Cuda& cuda, const Matmul& args) {
  launch_tiles<kTileSide>(cuda, multiply, Mapped(args), args, kGroupThreads, sizeof(Storage));
}

}  // namespace dither::kernels::ladder
