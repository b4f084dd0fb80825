// What a bulk copy moves, worked out and checked when it is issued.
#pragma once

#include "test/gpusim/machine/access.h"

namespace gpusim {

// One chunk of shared memory.
struct Piece {
  size_t place;
  std::byte* other;  // the other end, in global memory or the issuing block's shared memory
  uint32_t bytes;    // fewer than a chunk where a box leaves its tensor
};

using Transfer = std::vector<Piece>;

// One end of a copy.
struct End {
  Space space;
  uint64_t address;
};

Transfer plan_range(const Actor& actor, End shared, End other, uint32_t bytes, bool loads);

// `map` is the generic address of a tensor map, and `corner` has the innermost coordinate first.
Transfer plan_box(const Actor& actor, End shared, uint64_t map, std::span<const int32_t> corner,
                  bool loads);

}  // namespace gpusim
