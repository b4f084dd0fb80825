// The one way from a kernel's addresses to host memory. Every access is checked here.
#pragma once

#include "test/gpusim/machine/state.h"

namespace gpusim {

// Where a state space appears among generic addresses. Global addresses are generic as they stand.
inline constexpr int kWindowBits = 40;
constexpr uint64_t window(Space space) {
  if (space == Space::kGeneric || space == Space::kGlobal) return 0;
  return uint64_t{1} << 52 | uint64_t{static_cast<uint8_t>(space)} << kWindowBits;
}

struct Access {
  enum Kind { kRead, kWrite };
  Kind kind;
  uint32_t bytes;   // a power of two, and also the alignment required
  int address = 0;  // which of the instruction's addresses
};

// The host memory that each of `lanes` touches. Other lanes get a pointer that is safe to read.
Lanes<std::byte*> locate(Warp& warp, const Instruction& instruction, Mask lanes, Access access);

// A short cut for parameters, which all lanes usually read at one address. Null when it fails.
std::byte* locate_if_uniform(Warp& warp, const Instruction& instruction, Mask lanes, Access access);

// The host memory for one lane, which may touch only the first `bytes_used` of the access.
std::byte* locate_lane(Warp& warp, const Instruction& instruction, int lane, Access access,
                       uint32_t bytes_used);

}  // namespace gpusim
