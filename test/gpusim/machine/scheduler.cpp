// A warp is a list of paths. The path at the lowest instruction runs first, and paths merge when
// they meet, which reconverges ordinary code without any analysis of it.
#include "test/gpusim/machine/scheduler.h"

#include <algorithm>

namespace gpusim {
namespace {

const Instruction* code_of(const Warp& warp) { return warp.block->launch.program->code.data(); }

void park(Warp& warp, Path path) {
  if (path.lanes == 0) return;
  const auto next = std::find_if(warp.paths.begin(), warp.paths.end(),
                                 [&](const Path& other) { return other.pc >= path.pc; });
  if (next != warp.paths.end() && next->pc == path.pc) {
    *next = {path.pc, next->lanes | path.lanes};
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

// Runs a path until it splits, ends, has to wait, or reaches `meeting`, where another one stands.
void follow(Warp& warp, Path path, uint32_t meeting) {
  const Instruction* code = code_of(warp);
  while (path.pc != meeting) {
    const Instruction& instruction = code[path.pc++];
    const Mask lanes = guarded(warp, instruction, path.lanes);
    if (lanes == 0) continue;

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
      warp.live &= ~lanes;
      path.lanes &= ~lanes;
      for (Path& other : warp.paths) other.waiting = false;  // perhaps for these very lanes
      break;
    } else if (quorum(warp, instruction, lanes) & ~lanes) {
      path = {path.pc - 1, path.lanes, true};
      break;
    } else {
      instruction.run(warp, instruction, lanes);
      if (warp.barrier) break;
    }
  }
  park(warp, path);
}

// Runs a warp until it ends or reaches a barrier.
void run_warp(Warp& warp) {
  auto& paths = warp.paths;
  while (!paths.empty() && !warp.barrier) {
    const auto ready =
        std::find_if(paths.begin(), paths.end(), [](const Path& path) { return !path.waiting; });
    if (ready == paths.end()) {
      fault(warp, code_of(warp)[paths[0].pc], first_lane(paths[0].lanes),
            "deadlock: this instruction waits for lanes that never carry it out");
    }
    const Path path = *ready;
    const auto next = paths.erase(ready);
    follow(warp, path, next == paths.end() ? UINT32_MAX : next->pc);
  }
}

// Every warp has now ended or stands at a barrier. Returns whether any goes on.
bool release_barrier(Block& block) {
  std::optional<uint32_t> barrier;
  for (Warp& warp : block.warps) {
    if (!warp.barrier) continue;
    if (barrier && barrier != warp.barrier) {
      fault(warp, code_of(warp)[warp.paths[0].pc - 1], first_lane(warp.live),
            "deadlock: the warps of a block wait at different barriers");
    }
    barrier = warp.barrier;
    warp.barrier.reset();
  }
  return barrier.has_value();
}

// Each warp runs as far ahead as barriers allow, so that a missing barrier shows. Which way it
// shows depends on the order, so blocks take turns in both.
void run_block(Block& block, bool backwards) {
  const size_t count = block.warps.size();
  do {
    for (size_t i = 0; i < count; ++i) run_warp(block.warps[backwards ? count - 1 - i : i]);
  } while (release_barrier(block));
}

}  // namespace

void run_grid(const Launch& launch) {
  const uint64_t x = launch.grid[0];
  const uint64_t y = launch.grid[1];
  const uint64_t blocks = x * y * launch.grid[2];
#pragma omp parallel if (blocks > 1)
  {
    Block block(launch);
#pragma omp for schedule(guided) nowait
    for (uint64_t i = 0; i < blocks; ++i) {
      block.reset({static_cast<uint32_t>(i % x), static_cast<uint32_t>(i / x % y),
                   static_cast<uint32_t>(i / x / y)});
      run_block(block, i % 2 == 1);
    }
  }
}

}  // namespace gpusim
