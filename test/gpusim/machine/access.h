// The one way from a kernel's addresses to host memory. Every access is checked here.
#pragma once

#include "test/gpusim/machine/state.h"

namespace gpusim {

// Where a state space appears among generic addresses. Global addresses are generic as they stand.
inline constexpr int kWindowBits = 40;
constexpr uint64_t window(Space space) {
  if (space == Space::kGeneric || space == Space::kGlobal) return 0;
  if (space == Space::kCluster) space = Space::kShared;
  return uint64_t{1} << 52 | uint64_t{static_cast<uint8_t>(space)} << kWindowBits;
}

Space space_behind(uint64_t generic_address);

// Above these bits, a shared address holds a block's rank plus one, or zero for the thread's own.
inline constexpr int kSharedOffsetBits = 24;
inline constexpr uint32_t kSharedOffsetMask = (1U << kSharedOffsetBits) - 1;

// The same offset in another block, for a shared or a generic address.
uint64_t in_block(uint64_t address, uint32_t rank);

struct Access {
  enum Kind { kRead, kWrite, kUpdate };
  Kind kind;
  uint32_t bytes;   // a power of two, and also the alignment required
  int address = 0;  // which of the instruction's addresses
  Engine engine = Engine::kThread;
};

// The host memory that each of `lanes` touches. Other lanes get a pointer that is safe to read.
Lanes<std::byte*> locate(Warp& warp, const Instruction& instruction, Mask lanes, Access access);

// A short cut for parameters, which all lanes usually read at one address. Null when it fails.
std::byte* locate_if_uniform(Warp& warp, const Instruction& instruction, Mask lanes, Access access);

// The value of one of the instruction's addresses in each lane.
Lanes<uint64_t> addresses_of(Warp& warp, const Instruction& instruction, int which);

// A range that a lane reaches by an address of the instruction's own making.
struct Reach {
  Space space;
  uint64_t address;
  uint32_t bytes;
  uint32_t alignment;
  bool writes;
};

// Checks it and returns its host memory. A use of shared memory is for the caller to record.
std::byte* locate_range(const Actor& actor, const Reach& reach);

// The same for what must be shared memory, as a place in the cluster's.
size_t locate_shared(const Actor& actor, const Reach& reach);

}  // namespace gpusim
