// The loading thread gets a warp of its own, and runs up to four stages ahead. Each stage has a
// second barrier on which it is given back, so no warp waits for another, and a product is started
// before the last one has ended.
//
// Bound by its ends, where a block fills its stages and stores its tile with the tensor cores idle;
// and by L2, from which each block loads all of its operands. main_loop.cuh sees to both.
#include "kernels/matmul/ladder/warpgroups.cuh"

namespace dither::kernels::ladder {
namespace {

constexpr int kStages = 4;

struct Storage {
  BoxStage stages[kStages];
  Handover handovers[kStages];
};

__global__ void __launch_bounds__(kThreads, 1) multiply(DITHER_ARGS Mapped params) {
  auto& shared = swizzled_storage<Storage>();
  const Tile<kTileSide> tile(params.result);
  if (threadIdx.x == 0) {
    for (Handover& handover : shared.handovers) handover.init(kConsumerWarps);
  }
  __syncthreads();

  const auto produce = [&] {
    for (int step = 0; step < params.steps; ++step) {
      Handover& handover = shared.handovers[step % kStages];
      handover.claim(step / kStages, sizeof(BoxStage));
      params.load(shared.stages[step % kStages], tile, step, handover.full);
    }
  };
  const auto consume = [&](int warp) {
    GroupSums sums;
    const auto start = [&](int step) {
      shared.handovers[step % kStages].full.wait(step / kStages);
      start_product(sums, shared.stages[step % kStages], warp);
    };
    start(0);
#pragma unroll 1
    for (int step = 1; step < params.steps; ++step) {
      start(step);
      wait_for_products<1>();
      if (lane_id() == 0) shared.handovers[(step - 1) % kStages].empty.arrive();
    }
    wait_for_products<0>(sums);
    store_sums(params.result, tile, sums, warp);
  };
  take_roles<40>(produce, consume);
}

}  // namespace

void roles(const Cuda& cuda, const Matmul& args) {
  launch_tiles<kTileSide>(cuda, multiply, Mapped(args), args, kThreads, sizeof(Storage));
}

}  // namespace dither::kernels::ladder
