#include "test/gpusim/decode/registers.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace gpusim {
namespace {

// From the first instruction at which a register is live or written, to the last.
struct Lifetime {
  int first = INT32_MAX;
  int last = -1;
  bool live_at_entry = false;

  void include(int pc) {
    first = std::min(first, pc);
    last = std::max(last, pc);
  }
};

class Liveness {
 public:
  Liveness(const std::vector<Instruction>& code, size_t registers)
      : code_(code), jumps_to_(code.size()), readers_(registers), visited_by_(code.size(), -1) {
    for (int pc = 0; pc < static_cast<int>(code.size()); ++pc) {
      const Instruction& instruction = code[pc];
      if (instruction.flow == Flow::kBranch) jumps_to_[instruction.immediate].push_back(pc);
      if (instruction.guard != Guard::kNone) readers_[instruction.predicate].push_back(pc);
      for (size_t i = instruction.outputs; i < instruction.operands.size(); ++i) {
        readers_[instruction.operands[i]].push_back(pc);
      }
    }
  }

  // Walks backwards from each read until it meets a write.
  void trace(Register id, bool temporary, Lifetime& lifetime) {
    std::vector<int> live_before = readers_[id];
    const auto step_back_to = [&](int pc) {
      lifetime.include(pc);
      if (!overwrites(code_[pc], id, temporary)) live_before.push_back(pc);
    };
    while (!live_before.empty()) {
      const int pc = live_before.back();
      live_before.pop_back();
      if (visited_by_[pc] == id) continue;
      visited_by_[pc] = id;
      lifetime.include(pc);
      for (const int jump : jumps_to_[pc]) step_back_to(jump);
      if (pc == 0) {
        lifetime.live_at_entry = true;
      } else if (falls_through(code_[pc - 1])) {
        step_back_to(pc - 1);
      }
    }
  }

 private:
  static bool falls_through(const Instruction& instruction) {
    return instruction.guard != Guard::kNone ||
           (instruction.flow != Flow::kBranch && instruction.flow != Flow::kExit);
  }

  // A guarded write may leave the old value, but a temporary is read only under the same guard.
  static bool overwrites(const Instruction& instruction, Register id, bool temporary) {
    const auto outputs = instruction.operands.begin();
    return (temporary || instruction.guard == Guard::kNone) &&
           std::count(outputs, outputs + instruction.outputs, id) > 0;
  }

  const std::vector<Instruction>& code_;
  std::vector<std::vector<int>> jumps_to_;
  std::vector<std::vector<int>> readers_;
  std::vector<int64_t> visited_by_;
};

std::vector<Lifetime> lifetimes_of(const std::vector<Instruction>& code,
                                   const std::vector<VirtualRegister>& registers) {
  std::vector<Lifetime> lifetimes(registers.size());
  const int end = static_cast<int>(code.size());
  for (int pc = 0; pc < end; ++pc) {
    for (int i = 0; i < code[pc].outputs; ++i) lifetimes[code[pc].operands[i]].include(pc);
  }
  Liveness liveness(code, registers.size());
  for (Register id = 0; id < registers.size(); ++id) {
    if (registers[id].kind == VirtualRegister::kConstant) {
      lifetimes[id] = {0, end};
    } else {
      liveness.trace(id, registers[id].kind == VirtualRegister::kTemporary, lifetimes[id]);
    }
  }
  return lifetimes;
}

}  // namespace

void allocate_registers(Program& program, const std::vector<VirtualRegister>& registers) {
  const std::vector<Lifetime> lifetimes = lifetimes_of(program.code, registers);
  std::vector<Register> by_birth(registers.size());
  std::iota(by_birth.begin(), by_birth.end(), 0);
  std::stable_sort(by_birth.begin(), by_birth.end(),
                   [&](Register a, Register b) { return lifetimes[a].first < lifetimes[b].first; });

  // Slots pass only between registers of one width. A lane then keeps to its own bytes, however far
  // it runs ahead of the others.
  std::map<Width, std::vector<uint32_t>> vacant;
  std::multimap<int, Slot> occupied_until;
  std::vector<uint32_t> offsets(registers.size());
  for (const Register id : by_birth) {
    const Lifetime& lifetime = lifetimes[id];
    if (lifetime.last < 0) continue;
    while (!occupied_until.empty() && occupied_until.begin()->first < lifetime.first) {
      const Slot ended = occupied_until.extract(occupied_until.begin()).mapped();
      vacant[ended.width].push_back(ended.offset);
    }
    Slot slot{program.register_bytes, registers[id].width};
    if (auto& pool = vacant[slot.width]; pool.empty()) {
      program.register_bytes += row_bytes(slot.width);
    } else {
      slot.offset = pool.back();
      pool.pop_back();
    }
    offsets[id] = slot.offset;
    occupied_until.emplace(lifetime.last, slot);
    if (lifetime.live_at_entry) program.read_before_written.push_back(slot);
    if (registers[id].kind == VirtualRegister::kConstant) {
      program.constants.push_back({slot, registers[id].value});
    }
  }

  for (Instruction& instruction : program.code) {
    for (uint32_t& operand : instruction.operands) operand = offsets[operand];
    if (instruction.guard != Guard::kNone) instruction.predicate = offsets[instruction.predicate];
  }
}

}  // namespace gpusim
