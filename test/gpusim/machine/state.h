// What instructions act on: a launch, one of its blocks, and that block's warps.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include "test/gpusim/core/heap.h"
#include "test/gpusim/machine/program.h"

namespace gpusim {

using Dim = std::array<uint32_t, 3>;

template <class T>
using Lanes = std::array<T, kLanes>;

// A table, because loops that test `mask & kLaneBit[lane]` vectorise.
inline constexpr Lanes<Mask> kLaneBit = [] {
  Lanes<Mask> bits{};
  for (int lane = 0; lane < kLanes; ++lane) bits[lane] = Mask{1} << lane;
  return bits;
}();

inline int first_lane(Mask lanes) { return std::countr_zero(lanes); }

template <class Visit>
void for_each_lane(Mask lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(first_lane(lanes));
}

inline Mask lanes_where(const Lanes<uint32_t>& predicate) {
  Mask lanes = 0;
  for (int lane = 0; lane < kLanes; ++lane) lanes |= kLaneBit[lane] & -Mask{predicate[lane] != 0};
  return lanes;
}

// Out of line, to keep the many handlers that call it small.
void blend(Lanes<uint32_t>& into, const Lanes<uint32_t>& values, Mask lanes);
void blend(Lanes<uint64_t>& into, const Lanes<uint64_t>& values, Mask lanes);

struct Launch {
  const Program* program;
  Dim grid;
  Dim block;
  size_t dynamic_shared_bytes;
  std::vector<std::byte> parameters;
};

// Lanes that are at the same instruction.
struct Path {
  uint32_t pc;
  Mask lanes;
  bool waiting = false;  // for more lanes to arrive
};

// One cp.async of a warp, issued and not yet waited for.
struct AsyncCopy {
  Mask lanes;
  uint32_t bytes;
  Lanes<std::byte*> to;
  Lanes<std::byte*> from;
  Lanes<uint32_t> source_bytes;
  Lanes<uint32_t> group;
};

struct Block;

struct Warp {
  struct alignas(64) CacheLine {
    std::array<std::byte, 64> bytes;
  };

  Block* block = nullptr;
  std::vector<CacheLine> registers;  // [register][lane]
  std::vector<std::byte> local;      // [lane][byte]
  std::array<Lanes<uint32_t>, 3> thread_index{};
  Mask launched = 0;

  Mask live = 0;
  std::vector<Path> paths;
  std::optional<uint32_t> barrier;  // the one that it is waiting at

  std::vector<AsyncCopy> copies;
  Lanes<uint32_t> committed_groups{};

  template <class Cell = uint32_t>
  Lanes<Cell>& row(uint32_t offset) {
    return *reinterpret_cast<Lanes<Cell>*>(reinterpret_cast<std::byte*>(registers.data()) + offset);
  }

  template <class Cell>
  void write(uint32_t offset, const Lanes<Cell>& values, Mask lanes) {
    Lanes<Cell>& into = row<Cell>(offset);
    if (lanes != kAllLanes) return blend(into, values, lanes);
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) into[lane] = values[lane];
  }
};

// Built once for each host thread, and then reset for one block after another.
struct Block {
  explicit Block(const Launch& of);
  Block(const Block&) = delete;
  void reset(const Dim& new_index);

  const Launch& launch;
  Dim index{};
  std::vector<Warp> warps;
  std::vector<std::byte> shared;
  std::vector<Region> shared_regions;
  std::array<Region, 64> recent_allocations;  // by heap slot
};

[[noreturn]] void fault(const Warp& warp, const Instruction& instruction, int lane,
                        std::string_view cause);

}  // namespace gpusim
