// Packs a program's temporaries into one arena. Two share bytes only if no launch needs both.
#pragma once

#include <map>
#include <string>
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

  // Without reuse, each temporary has room of its own.
  Index bytes(bool reuse_memory = true) const;
};

// Bytes by purpose, which add up to plan.bytes(). The arena is counted when it is fullest, by the
// section that wrote each temporary.
std::map<std::string, Index> memory_by_purpose(const Program& program, const MemoryPlan& plan);

// Throws if a launch reads a temporary that nothing has written.
MemoryPlan plan_memory(const Program& program);

}  // namespace dither
