// Branches and exits, which are the scheduler's work, and instructions that change only timing.
#include "test/gpusim/instructions/families.h"

namespace gpusim {
namespace {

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

// Hints, and waits for other kernels, which here never overlap.
void ignore(Decoder& d, std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view modifier : modifiers) d.take(modifier);
  while (d.has_operand()) d.next();
}

}  // namespace

void add_control_flow(Rules& rules) {
  auto& rule = rules.any_type;
  rule["bra"] = branch;
  rule["ret"] = rule["exit"] = [](Decoder& d) { d.emit(nullptr, {}, {}).flow = Flow::kExit; };
  rule["trap"] = rule["brkpt"] = [](Decoder& d) { d.emit(trap, {}, {}); };
  rule["nanosleep"] = [](Decoder& d) { ignore(d, {"u32"}); };
  rule["prefetch"] = [](Decoder& d) { ignore(d, {"global", "param", "L1", "L2", "tensormap"}); };
  rule["createpolicy"] = [](Decoder& d) {
    ignore(d, {"fractional", "L2::evict_first", "L2::evict_last", "L2::evict_normal", "b64"});
  };
  rule["griddepcontrol"] = [](Decoder& d) { ignore(d, {"launch_dependents", "wait"}); };
}

}  // namespace gpusim
