// A warp is a list of paths. The path at the lowest instruction runs first, and paths merge when
// they meet, which reconverges ordinary code without any analysis of it.
#include "test/gpusim/machine/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <utility>

#include "test/gpusim/core/settings.h"
#include "test/gpusim/machine/mbarrier.h"

namespace gpusim {
namespace {

const Instruction* code_of(const Warp& warp) { return warp.block->launch.program->code.data(); }

void park(Warp& warp, Path path) {
  if (path.lanes == 0) return;
  const auto next = std::find_if(warp.paths.begin(), warp.paths.end(),
                                 [&](const Path& other) { return other.pc >= path.pc; });
  if (next != warp.paths.end() && next->pc == path.pc) {
    const bool both_pause = path.state == Path::kPaused && next->state == Path::kPaused;
    *next = {path.pc, next->lanes | path.lanes, both_pause ? Path::kPaused : Path::kReady,
             path.paused_by};
  } else {
    warp.paths.insert(next, path);
  }
}

Mask guarded(Warp& warp, const Instruction& instruction, Mask lanes) {
  if (instruction.guard == Guard::kNone) return lanes;
  const Mask set = lanes_where(warp.row(instruction.predicate));
  return lanes & (instruction.guard == Guard::kIfTrue ? set : ~set);
}

// The lanes that must be present for `lanes` to carry out a collective instruction.
Mask quorum(Warp& warp, const Instruction& instruction, Mask lanes) {
  if (instruction.flow == Flow::kWholeWarp) return warp.live;
  const auto& members = warp.row(instruction.operands.back());
  Mask named = 0;
  Mask naming_themselves = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    named |= members[lane] & -Mask{(lanes & kLaneBit[lane]) != 0};
    naming_themselves |= members[lane] & kLaneBit[lane];
  }
  if (const Mask outsiders = lanes & ~naming_themselves) {
    fault(warp, instruction, first_lane(outsiders), "a lane is missing from its own member mask");
  }
  return named & warp.live;
}

void retire(Warp& warp, Mask lanes) {
  Block& block = *warp.block;
  Cluster& cluster = *block.cluster;
  warp.knowledge.release(lanes, block.departed);
  warp.live &= ~lanes;
  cluster.progressed = true;
  for (Path& other : warp.paths) {
    if (other.state == Path::kGathering) other.state = Path::kReady;  // perhaps for these lanes
  }
  if (warp.live != 0 || --block.live_warps > 0) return;
  if (cluster.uses_async_proxy || cluster.blocks.size() > 1) cluster.history.check_exit(block);
  check_mbarriers_at_exit(block);
}

// Runs a path until it splits, ends, has to wait, or reaches `meeting`, where another one stands.
void follow(Warp& warp, Path path, uint32_t meeting) {
  const Instruction* code = code_of(warp);
  uint64_t& instructions = warp.cluster().counts.instructions;
  while (path.pc != meeting) {
    const Instruction& instruction = code[path.pc++];
    const Mask lanes = guarded(warp, instruction, path.lanes);
    if (lanes == 0) continue;
    ++instructions;

    if (instruction.flow == Flow::kNext) [[likely]] {
      instruction.run(warp, instruction, lanes);
    } else if (instruction.flow == Flow::kBranch) {
      if (lanes == warp.live) {
        path.pc = instruction.immediate;
        continue;
      }
      park(warp, {instruction.immediate, lanes});
      path.lanes &= ~lanes;
      break;
    } else if (instruction.flow == Flow::kExit) {
      retire(warp, lanes);
      path.lanes &= ~lanes;
      break;
    } else if (instruction.flow != Flow::kMayPause && quorum(warp, instruction, lanes) & ~lanes) {
      path = {path.pc - 1, path.lanes, Path::kGathering};
      break;
    } else {
      instruction.run(warp, instruction, lanes);
      const Pause pause = std::exchange(warp.pause, Pause::kNone);
      if (pause == Pause::kNone) continue;
      path = {pause == Pause::kRetry ? path.pc - 1 : path.pc, path.lanes, Path::kPaused,
              path.pc - 1};
      break;
    }
  }
  park(warp, path);
}

// Runs a warp until each of its paths has ended or paused.
void run_warp(Warp& warp) {
  auto& paths = warp.paths;
  const auto first_that_is = [&](Path::State state) {
    return std::ranges::find(paths, state, &Path::state);
  };
  for (Path& path : paths) {
    if (path.state == Path::kPaused) path.state = Path::kReady;
  }
  for (auto ready = first_that_is(Path::kReady); ready != paths.end();
       ready = first_that_is(Path::kReady)) {
    const Path path = *ready;
    const auto next = paths.erase(ready);
    follow(warp, path, next == paths.end() ? UINT32_MAX : next->pc);
  }
  if (!paths.empty() && first_that_is(Path::kPaused) == paths.end()) {
    fault(warp, code_of(warp)[paths[0].pc], first_lane(paths[0].lanes),
          "deadlock: this instruction waits for lanes that never carry it out");
  }
}

[[noreturn]] void report_deadlock(const Cluster& cluster) {
  struct Waiter {
    const Warp* warp;
    const Instruction* instruction;
    int lane;
  };
  std::vector<Waiter> waiters;
  for (const Warp& warp : cluster.warps) {
    for (const Path& path : warp.paths) {
      if (path.state != Path::kPaused) continue;
      const Instruction* at = &code_of(warp)[path.paused_by];
      if (std::ranges::count(waiters, at, &Waiter::instruction) > 0) continue;
      waiters.push_back({&warp, at, first_lane(path.lanes)});
    }
  }
  std::string others;
  for (const auto& [warp, instruction, lane] : std::span(waiters).subspan(1)) {
    others += fmt::format("also waiting:\n{}\n", describe(*warp, *instruction, lane));
  }
  fault(*waiters[0].warp, *waiters[0].instruction, waiters[0].lane,
        "deadlock: every warp waits, and nothing is under way",
        others + describe_mbarriers(cluster));
}

// In each round every warp runs as far ahead as it can: first warp first in even clusters, and
// last warp first in odd ones. With a seed, some warps sit out for stretches of rounds instead.
class Rounds {
 public:
  Rounds(Cluster& cluster, uint64_t number)
      : cluster_(cluster), random_(settings().seed * uint64_t{0x9e3779b9} + number + 1) {
    for (Warp& warp : cluster.warps) order_.push_back(&warp);
    if (number % 2 == 1) std::ranges::reverse(order_);
  }

  void run() {
    // A spinning warp looks like one that merely reads the same values many times.
    constexpr int kPatience = 1 << 16;
    const auto lives = [](const Block& block) { return block.live_warps > 0; };
    for (int idle_rounds = 0; std::ranges::any_of(cluster_.blocks, lives);) {
      cluster_.progressed = false;
      for (Warp* warp : settings().seed == 0 ? order_ : draw_warps()) run_warp(*warp);
      if (!cluster_.progressed && !cluster_.loads.empty()) land_a_load();
      idle_rounds = cluster_.progressed ? 0 : idle_rounds + 1;
      if (idle_rounds == kPatience) report_deadlock(cluster_);
    }
  }

 private:
  std::span<Warp*> draw_warps() {
    if (runners_ == 0 || random_() % 8 == 0) {
      std::ranges::shuffle(order_, random_);
      runners_ = 1 + random_() % order_.size();
    }
    return std::span(order_).first(runners_);
  }

  void land_a_load() {
    auto& loads = cluster_.loads;
    if (settings().seed != 0) std::swap(loads.front(), loads[random_() % loads.size()]);
    loads.front()();
    loads.pop_front();
  }

  Cluster& cluster_;
  std::minstd_rand random_;
  std::vector<Warp*> order_;
  size_t runners_ = 0;
};

}  // namespace

void run_grid(const Launch& launch) {
  Dim grid;
  for (int axis = 0; axis < 3; ++axis) grid[axis] = launch.grid[axis] / launch.cluster[axis];
  const uint64_t clusters = volume(grid);
  Job job(launch.program->kernel.name);
  std::map<uint64_t, Region> allocations;
  Counts counts;
#pragma omp parallel if (clusters > 1)
  {
    Cluster cluster(launch, job);
#pragma omp for schedule(guided) nowait
    for (uint64_t i = 0; i < clusters; ++i) {
      cluster.reset(unflatten(i, grid));
      Rounds(cluster, i).run();
    }
#pragma omp critical
    {
      allocations.merge(cluster.used_allocations);
      counts += cluster.counts;
    }
  }
  for (const auto& [begin, region] : allocations) job.collect_marks(region);
  job.finish(counts);
}

}  // namespace gpusim
