// A kernel as decoded: instructions that carry their handlers, and the layout of a warp's
// registers.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "test/gpusim/machine/lanes.h"
#include "test/gpusim/ptx/kernel.h"

namespace gpusim {

struct Warp;
struct Instruction;
struct Watch;

// Carries out an instruction for the given lanes, of which there is at least one.
using Handler = void (*)(Warp&, const Instruction&, Mask);

// What the scheduler must do about an instruction.
enum class Flow : uint8_t {
  kNext,
  kBranch,  // to `immediate`
  kExit,
  kMayPause,   // the handler may set Warp::pause, as may those of the next two
  kMembers,    // gather the lanes that the last operand names, then run the handler
  kWholeWarp,  // gather all live lanes, then run the handler
};

// kCluster is the shared memory of any block in the cluster.
enum class Space : uint8_t { kGeneric, kGlobal, kShared, kLocal, kParam, kCluster };

struct Address {
  int32_t offset = 0;
  Space space = Space::kGeneric;
  bool wide = false;  // whether the base register has 64 bits
};

using Addresses = std::array<Address, 3>;

enum class Guard : uint8_t { kNone, kIfTrue, kIfFalse };

struct Instruction {
  Handler run = nullptr;
  // Outputs, then inputs: registers while decoding, and byte offsets into the register file after.
  std::vector<uint32_t> operands;
  uint8_t outputs = 0;
  Flow flow = Flow::kNext;
  Guard guard = Guard::kNone;
  bool in_loop = false;
  uint32_t predicate = 0;
  uint32_t immediate = 0;
  uint32_t statement = 0;
  Addresses addresses;                 // their bases are the first inputs
  std::shared_ptr<const Watch> watch;  // if it touches registers that a wgmma uses
};

// A register's place in the register file.
struct Slot {
  uint32_t offset;
  Width width;
};

struct Constant {
  Slot slot;
  uint64_t value;
};

struct Program {
  Kernel kernel;
  std::vector<Instruction> code;
  uint32_t register_bytes = 0;
  std::vector<Constant> constants;
  std::vector<Slot> read_before_written;  // the only registers whose first contents can be seen
};

constexpr uint32_t row_bytes(Width width) { return kLanes * (width == Width::kDoubleWord ? 8 : 4); }

}  // namespace gpusim
