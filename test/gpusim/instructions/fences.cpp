// Fences. They make no thread wait, and only change what the rules on hazards count as ordered.
#include "test/gpusim/instructions/families.h"

namespace gpusim {
namespace {

void fence_memory(Warp& warp, const Instruction&, Mask lanes) {
  warp.knowledge.release(lanes, warp.fenced);
}

void fence_mbarrier_inits(Warp& warp, const Instruction&, Mask lanes) {
  for (const auto& [place, barrier] : warp.cluster().mbarriers) {
    if (warp.knowledge.latest(lanes, barrier.agent) == 0) continue;
    warp.fenced.raise(barrier.agent, Mbarrier::kInitialisedTime);
  }
}

void fence_proxy(Warp& warp, const Instruction&, Mask lanes) { warp.knowledge.fence_proxy(lanes); }

void decode_fence(Decoder& d) {
  if (d.take("proxy")) {
    d.require_hopper();
    d.expect("async");
    // Only shared memory has its proxies checked.
    if (d.take_any({"shared::cta", "shared::cluster", "global"}) == "global") return;
    d.emit(fence_proxy, {}, {});
    return;
  }
  d.take_one({"cta", "cluster", "gpu", "gl", "sys"});
  if (d.take_any({"sc", "acq_rel", "acquire", "release"}) == "acquire") return;
  d.emit(d.take("mbarrier_init") ? fence_mbarrier_inits : fence_memory, {}, {});
}

}  // namespace

void add_fences(Rules& rules) { rules.any_type["fence"] = rules.any_type["membar"] = decode_fence; }

}  // namespace gpusim
