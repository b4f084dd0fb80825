// What instructions act on: a launch, one of its clusters, and that cluster's blocks and warps.
// A launch without clusters has one for each block.
#pragma once

#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "test/gpusim/hazards/job.h"
#include "test/gpusim/machine/program.h"
#include "test/gpusim/machine/synchronisers.h"

namespace gpusim {

using Dim = std::array<uint32_t, 3>;

inline uint64_t volume(const Dim& size) { return uint64_t{size[0]} * size[1] * size[2]; }

// The coordinates of the nth of a box, counting along x first.
inline Dim unflatten(uint64_t n, const Dim& size) {
  return {static_cast<uint32_t>(n % size[0]), static_cast<uint32_t>(n / size[0] % size[1]),
          static_cast<uint32_t>(n / size[0] / size[1])};
}

inline constexpr int kWarpgroupWarps = 4;

// Out of line, to keep the many handlers that call it small.
void blend(Lanes<uint32_t>& into, const Lanes<uint32_t>& values, Mask lanes);
void blend(Lanes<uint64_t>& into, const Lanes<uint64_t>& values, Mask lanes);

struct Launch {
  const Program* program;
  Dim grid;
  Dim block;
  Dim cluster;
  size_t dynamic_shared_bytes;
  std::vector<std::byte> parameters;
};

// Lanes that are at the same instruction.
struct Path {
  enum State : uint8_t {
    kReady,
    kGathering,  // waits for more lanes to arrive
    kPaused,     // until the warp's next turn
  };
  uint32_t pc;
  Mask lanes;
  State state = kReady;
  uint32_t paused_by = 0;
};

// How a handler gives other paths a turn.
enum class Pause : uint8_t {
  kNone,
  kYield,  // go on afterwards
  kRetry,  // run this instruction again
};

struct Block;
struct Cluster;

// All of a warp that starts afresh with each block.
struct WarpActivity {
  Mask live = 0;
  Pause pause = Pause::kNone;
  uint32_t register_budget = 0;
  uint32_t time = 0;

  std::shared_ptr<Gathering> barrier;  // where it has last arrived
  std::shared_ptr<Gathering> cluster_barrier;
  bool knows_cluster_runs = false;
  Clock fenced;  // what its fences have readied for a relaxed operation to release
  std::map<const Instruction*, uint64_t> polls;  // a digest of what each last saw

  std::vector<AsyncCopy> copies;
  Lanes<uint32_t> committed_groups{};
  std::map<int, BulkStores> bulk_stores;  // by lane
  WgmmaQueue wgmma;
};

struct Warp : WarpActivity {
  struct alignas(64) CacheLine {
    std::array<std::byte, 64> bytes;
  };

  Block* block = nullptr;
  uint32_t index = 0;                // in the cluster
  std::vector<CacheLine> registers;  // [register][lane]
  std::vector<std::byte> local;      // [lane][byte]
  std::array<Lanes<uint32_t>, 3> thread_index{};
  Mask launched = 0;
  std::vector<Path> paths;
  Knowledge knowledge;

  uint32_t index_in_block() const;
  Cluster& cluster() const;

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

struct BlockActivity {
  Dim index{};
  uint32_t live_warps = 0;
  uint32_t spare_registers = 0;  // summed over warps, for each lane
  std::array<std::shared_ptr<Gathering>, 16> barriers;
  Clock departed;  // what its exited threads did and knew
};

struct Block : BlockActivity {
  Block(Cluster& of, uint32_t rank_in_cluster);

  const Launch& launch;
  Cluster* cluster;
  uint32_t rank;
  std::span<Warp> warps;
  std::vector<Region> shared_regions;
};

struct ClusterActivity {
  std::shared_ptr<Gathering> barrier;
  std::map<size_t, Mbarrier> mbarriers;     // by place
  std::deque<std::function<void()>> loads;  // bulk copies, each of which lands when called
  Clock atomics;                            // all that any atomic operation has released
  Agent next_agent = 0;
  bool uses_async_proxy = false;
  bool progressed = false;  // whether anything has happened that another warp may be waiting for
};

// Built once for each host thread, and then reset for one cluster after another.
struct Cluster : ClusterActivity {
  Cluster(const Launch& of, const Job& in);
  Cluster(const Cluster&) = delete;
  void reset(const Dim& new_index);

  // Where a byte lies in the shared memory of the whole cluster.
  size_t place_of(const std::byte* byte) const { return byte - shared.data(); }
  // The block that a place belongs to.
  size_t rank_at(size_t place) const { return place / shared_stride; }

  const Launch& launch;
  const Job& job;
  Dim index{};
  std::vector<Warp> warps;
  size_t shared_stride;  // from one block to the next
  std::vector<std::byte> shared;
  std::vector<Block> blocks;
  SharedHistory& history;

  std::array<Region, 64> recent_allocations;  // by heap slot
  std::map<uint64_t, Region> used_allocations;
  bool counts_traffic;
  Counts counts;
};

inline uint32_t Warp::index_in_block() const { return this - block->warps.data(); }
inline Cluster& Warp::cluster() const { return *block->cluster; }

// The instruction, its place in the source, and the thread.
std::string describe(const Warp& warp, const Instruction& instruction, int lane);

[[noreturn]] void fault(const Warp& warp, const Instruction& instruction, int lane,
                        std::string_view cause, std::string_view postscript = {});

// The thread on whose behalf something is done, for faults.
struct Actor {
  Warp& warp;
  const Instruction& instruction;
  int lane;

  [[noreturn]] void fault(std::string_view cause) const {
    gpusim::fault(warp, instruction, lane, cause);
  }
};

// For the .aligned instructions that spread their operands over a warp.
void require_full_warp(const Warp& warp, const Instruction& instruction, Mask lanes);

// The four warps that carry out the instruction together. Faults if any is missing.
std::span<Warp> warpgroup_of(Warp& warp, const Instruction& instruction, Mask lanes);

}  // namespace gpusim
