// setmaxnreg, which moves registers between the warpgroups of a block. Only the budget is kept.
#include <fmt/format.h>

#include "test/gpusim/instructions/families.h"

namespace gpusim {
namespace {

// A block's pool starts empty: a warp can take only what others have given up.
template <bool kIncreases>
void set_registers(Warp& warp, const Instruction& instruction, Mask lanes) {
  warpgroup_of(warp, instruction, lanes);
  const uint32_t wanted = instruction.immediate;
  const uint32_t held = warp.register_budget;
  if (held == 0) fault(warp, instruction, 0, "setmaxnreg needs launch bounds on its kernel");
  if (kIncreases ? wanted < held : wanted > held) {
    fault(warp, instruction, 0,
          fmt::format("setmaxnreg cannot {} {} registers to {}", kIncreases ? "raise" : "lower",
                      held, wanted));
  }
  uint32_t& spare = warp.block->spare_registers;
  if (wanted > held + spare) {
    warp.pause = Pause::kRetry;
    return;
  }
  spare = spare + held - wanted;
  warp.register_budget = wanted;
  warp.cluster().progressed = true;
}

void decode_set_registers(Decoder& d) {
  d.require_hopper();
  d.expect_all({"sync", "aligned", "u32"});
  const uint32_t count = d.next_constant();
  if (count < 24 || count > 256 || count % 8 != 0)
    d.reject("expected a multiple of 8 from 24 to 256");
  const bool increases = d.take_one({"inc", "dec"}) == "inc";
  Instruction& instruction = d.emit(increases ? set_registers<true> : set_registers<false>, {}, {});
  instruction.flow = Flow::kWholeWarp;
  instruction.immediate = count;
}

}  // namespace

void add_setmaxnreg(Rules& rules) { rules.any_type["setmaxnreg"] = decode_set_registers; }

}  // namespace gpusim
