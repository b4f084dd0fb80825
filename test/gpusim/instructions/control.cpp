// Branches, exits and barriers. The scheduler does most of their work.
#include "test/gpusim/instructions/families.h"

namespace gpusim {
namespace {

void arrive(Warp& warp, const Instruction& instruction, Mask) {
  warp.barrier = instruction.immediate;
}

void trap(Warp& warp, const Instruction& instruction, Mask lanes) {
  fault(warp, instruction, first_lane(lanes), "the kernel trapped");
}

void branch(Decoder& d) {
  d.take("uni");
  if (d.peek().kind != Operand::kLabel) d.reject("expected a label");
  Instruction& instruction = d.emit(nullptr, {}, {});
  instruction.flow = Flow::kBranch;
  instruction.immediate = d.next().value;
}

void barrier(Decoder& d) {
  d.expect("sync");
  if (d.take("warp")) {
    // Gathering the lanes is all that there is to do.
    d.emit([](Warp&, const Instruction&, Mask) {}, {}, {d.source<uint32_t>()}).flow =
        Flow::kMembers;
    return;
  }
  d.take("cta");
  d.take("aligned");
  Instruction& instruction = d.emit(arrive, {}, {});
  instruction.flow = Flow::kWholeWarp;
  instruction.immediate = d.next_constant();
}

}  // namespace

void add_control_flow(Rules& rules) {
  auto& rule = rules.any_type;
  rule["bra"] = branch;
  rule["ret"] = rule["exit"] = [](Decoder& d) { d.emit(nullptr, {}, {}).flow = Flow::kExit; };
  rule["trap"] = [](Decoder& d) { d.emit(trap, {}, {}); };
  rule["bar"] = rule["barrier"] = barrier;
}

}  // namespace gpusim
