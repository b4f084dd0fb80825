// Packs a program's temporaries into one arena. Two share bytes only if no launch needs both.
#pragma once

#include <vector>

#include "engine/program.h"

namespace dither {

constexpr Index kAlignment = 256;

constexpr double gibibytes(Index bytes) { return static_cast<double>(bytes) / (1 << 30); }

struct Placement {
  Buffer* buffer;
  Index offset;
  std::size_t first, last;  // the launches between which it lives
};

struct MemoryPlan {
  std::vector<Placement> temporaries;
  std::vector<Buffer*> persistent;
  Index arena_bytes = 0;
  Index persistent_bytes = 0;

  Index bytes() const { return arena_bytes + persistent_bytes; }
};

// Throws if a launch reads a temporary that nothing has written.
MemoryPlan plan_memory(const Program& program);

}  // namespace dither
