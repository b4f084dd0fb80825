#include "test/gpusim/hazards/wgmma_registers.h"

#include "test/gpusim/machine/state.h"

namespace gpusim {

// Its registers are indices into WgmmaQueue::registers.
struct Watch {
  enum Role { kOther, kMove, kWgmma };
  Role role;
  Handler run;
  size_t registers;
  std::vector<uint32_t> written;
  std::vector<uint32_t> read;  // of a wgmma, only A
};

namespace {

using State = WgmmaQueue::RegisterState;

const char* check_other(WgmmaQueue& queue, const Watch& watch) {
  for (const auto* ids : {&watch.read, &watch.written}) {
    for (const uint32_t id : *ids) {
      State& state = queue.registers[id];
      if (state.accumulates_in_group > queue.retired) {
        return "accumulator in flight: no wgmma.wait_group has ended the wgmma that writes this "
               "register";
      }
      state.fences_before_access = queue.fences;
      if (ids == &watch.read) continue;
      if (state.read_in_group > queue.retired) {
        return "operand in flight: no wgmma.wait_group has ended the wgmma that reads this "
               "register";
      }
      state.fences_before_write = queue.fences;
    }
  }
  return nullptr;
}

void pass_on(WgmmaQueue& queue, const Watch& watch) {
  // ptxas is free to set a constant as early as the last wait.
  State state{queue.fences_before_wait, queue.fences_before_wait};
  for (size_t i = 0; i < watch.read.size(); ++i) {
    const State& source = queue.registers[watch.read[i]];
    if (i == 0 || source.fences_before_write > state.fences_before_write) state = source;
  }
  state.read_in_group = 0;
  for (const uint32_t id : watch.written) queue.registers[id] = state;
}

const char* check_wgmma(WgmmaQueue& queue, const Watch& watch) {
  const uint32_t columns = 2 * watch.written.size();
  for (const uint32_t id : watch.read) {
    State& state = queue.registers[id];
    if (state.fences_before_write == queue.fences) {
      return "missing wgmma.fence: there is none between writing A's registers and this wgmma";
    }
    state.read_in_group = queue.open_group();
  }
  for (const uint32_t id : watch.written) {
    State& state = queue.registers[id];
    const bool other_shape = state.columns != columns && state.accumulates_in_group > queue.retired;
    if (state.fences_before_access == queue.fences ||
        (other_shape && state.fences_before_write == queue.fences)) {
      return "missing wgmma.fence: there is none between the accumulator's last use and this wgmma";
    }
    state.fences_before_write = queue.fences;
    state.accumulates_in_group = queue.open_group();
    state.columns = columns;
  }
  return nullptr;
}

void run_watched(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Watch& watch = *instruction.watch;
  WgmmaQueue& queue = warp.wgmma;
  queue.registers.resize(watch.registers);
  if (watch.role == Watch::kMove) {
    pass_on(queue, watch);
  } else if (const char* problem = watch.role == Watch::kWgmma ? check_wgmma(queue, watch)
                                                               : check_other(queue, watch)) {
    fault(warp, instruction, first_lane(lanes), problem);
  }
  watch.run(warp, instruction, lanes);
}

Watch::Role role_of(const Program& program, const Instruction& instruction) {
  const std::string_view opcode = program.kernel.statements[instruction.statement].opcode;
  if (opcode.starts_with("mov.")) return Watch::kMove;
  const bool multiplies = opcode.starts_with("wgmma.mma") && instruction.flow == Flow::kWholeWarp;
  return multiplies ? Watch::kWgmma : Watch::kOther;
}

// Of a wgmma, whose inputs are its accumulator again, then A's `immediate` registers.
std::span<const Register> inputs_of(const Instruction& instruction, Watch::Role role) {
  const auto inputs = std::span(instruction.operands).subspan(instruction.outputs);
  return role == Watch::kWgmma ? inputs.subspan(instruction.outputs, instruction.immediate)
                               : inputs;
}

// Numbers the registers of wgmmas, and all that moves link to them.
std::map<Register, uint32_t> find_watched(const Program& program,
                                          const std::vector<VirtualRegister>& registers) {
  std::map<Register, uint32_t> watched;
  const auto watch = [&](std::span<const Register> ids) {
    for (const Register id : ids) {
      if (registers[id].kind != VirtualRegister::kConstant) watched.emplace(id, watched.size());
    }
  };
  for (size_t before = SIZE_MAX; before != watched.size();) {
    before = watched.size();
    for (const Instruction& instruction : program.code) {
      const Watch::Role role = role_of(program, instruction);
      const auto is_watched = [&](Register id) { return watched.contains(id); };
      if (role == Watch::kWgmma ||
          (role == Watch::kMove && std::ranges::any_of(instruction.operands, is_watched))) {
        watch(std::span(instruction.operands).first(instruction.outputs));
        watch(inputs_of(instruction, role));
      }
    }
  }
  return watched;
}

}  // namespace

void watch_wgmma_registers(Program& program, const std::vector<VirtualRegister>& registers) {
  const std::map<Register, uint32_t> watched = find_watched(program, registers);
  const auto select = [&](std::span<const Register> ids) {
    std::vector<uint32_t> numbers;
    for (const Register id : ids) {
      if (const auto found = watched.find(id); found != watched.end())
        numbers.push_back(found->second);
    }
    return numbers;
  };
  for (Instruction& instruction : program.code) {
    const Watch::Role role = role_of(program, instruction);
    Watch watch{role, instruction.run, watched.size(),
                select(std::span(instruction.operands).first(instruction.outputs)),
                select(inputs_of(instruction, role))};
    if (watch.written.empty() && watch.read.empty()) continue;
    instruction.watch = std::make_shared<Watch>(std::move(watch));
    instruction.run = run_watched;
  }
}

}  // namespace gpusim
