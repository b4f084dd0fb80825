#include "test/gpusim/machine/state.h"

#include "test/gpusim/core/fail.h"
#include "test/gpusim/core/rounding.h"
#include "test/gpusim/core/settings.h"

namespace gpusim {
namespace {

template <class Cell>
void blend_cells(Lanes<Cell>& into, const Lanes<Cell>& values, Mask lanes) {
  for (int lane = 0; lane < kLanes; ++lane) {
    const Cell chosen = -Cell{(lanes & kLaneBit[lane]) != 0};
    into[lane] = (values[lane] & chosen) | (into[lane] & ~chosen);
  }
}

void fill_constants(Warp& warp, const Program& program) {
  for (const Constant& constant : program.constants) {
    if (constant.slot.width == Width::kDoubleWord) {
      warp.row<uint64_t>(constant.slot.offset).fill(constant.value);
    } else {
      warp.row(constant.slot.offset).fill(static_cast<uint32_t>(constant.value));
    }
  }
}

size_t warps_per_block(const Launch& launch) { return ceil_div(volume(launch.block), kLanes); }

// In whole periods of the swizzle, so that a place swizzles like its address.
size_t shared_bytes_per_block(const Launch& launch) {
  const Kernel& kernel = launch.program->kernel;
  if (kernel.static_shared.empty() && launch.dynamic_shared_bytes == 0) return 0;
  return round_up(kernel.dynamic_shared_begin + launch.dynamic_shared_bytes, 1024);
}

// Kept from launch to launch, because growing its many lists takes longer than a small kernel.
SharedHistory& history_of_this_thread() {
  // Never destroyed: a static object of the program may wait for kernels when it goes.
  thread_local auto* const kHistory = new SharedHistory;
  return *kHistory;
}

}  // namespace

void blend(Lanes<uint32_t>& into, const Lanes<uint32_t>& values, Mask lanes) {
  blend_cells(into, values, lanes);
}

void blend(Lanes<uint64_t>& into, const Lanes<uint64_t>& values, Mask lanes) {
  blend_cells(into, values, lanes);
}

Block::Block(Cluster& of, uint32_t rank_in_cluster)
    : launch(of.launch),
      cluster(&of),
      rank(rank_in_cluster),
      warps(&of.warps[rank * warps_per_block(launch)], warps_per_block(launch)) {
  const Kernel& kernel = launch.program->kernel;
  const auto add_shared = [&](uint64_t begin, uint64_t size) {
    if (size > 0)
      shared_regions.push_back({begin, size, &of.shared[rank * of.shared_stride + begin]});
  };
  for (const Extent& variable : kernel.static_shared) add_shared(variable.begin, variable.size);
  add_shared(kernel.dynamic_shared_begin, launch.dynamic_shared_bytes);

  for (uint32_t thread = 0; thread < volume(launch.block); ++thread) {
    Warp& warp = warps[thread / kLanes];
    warp.launched |= kLaneBit[thread % kLanes];
    const Dim position = unflatten(thread, launch.block);
    for (int axis = 0; axis < 3; ++axis) warp.thread_index[axis][thread % kLanes] = position[axis];
  }
}

Cluster::Cluster(const Launch& of, const Job& in)
    : launch(of),
      job(in),
      warps(volume(of.cluster) * warps_per_block(of)),
      shared_stride(shared_bytes_per_block(of)),
      shared(volume(of.cluster) * shared_stride),
      history(history_of_this_thread()),
      counts_traffic(!settings().stats_path.empty()) {
  const Program& program = *launch.program;
  for (uint32_t rank = 0; rank < volume(launch.cluster); ++rank) blocks.emplace_back(*this, rank);
  for (uint32_t i = 0; i < warps.size(); ++i) {
    Warp& warp = warps[i];
    warp.index = i;
    warp.block = &blocks[i / warps_per_block(launch)];
    warp.registers.resize(program.register_bytes / sizeof(Warp::CacheLine));
    warp.local.resize(kLanes * program.kernel.local_bytes);
    fill_constants(warp, program);
  }
}

void Cluster::reset(const Dim& new_index) {
  index = new_index;
  const uint32_t threads = shared.empty() ? 0 : warps.size() * kLanes;
  static_cast<ClusterActivity&>(*this) = {.next_agent = kAgentsPerThread * threads + kLanes};
  history.reset(shared.size());
  for (Block& block : blocks) {
    static_cast<BlockActivity&>(block) = {.index = unflatten(block.rank, launch.cluster)};
    for (int axis = 0; axis < 3; ++axis) block.index[axis] += index[axis] * launch.cluster[axis];
    block.live_warps = block.warps.size();
    for (const Region& region : block.shared_regions) poison(region.host, region.size);
  }
  for (Warp& warp : warps) {
    static_cast<WarpActivity&>(warp) = {.live = warp.launched};
    warp.register_budget = launch.program->kernel.register_budget();
    warp.paths.assign(1, {0, warp.launched});
    warp.knowledge.reset(warp.index * kLanes, threads);
    if (!warp.local.empty()) poison(warp.local.data(), warp.local.size());
    for (const Slot& slot : launch.program->read_before_written) {
      poison(&warp.row(slot.offset), row_bytes(slot.width));
    }
  }
}

std::string describe(const Warp& warp, const Instruction& instruction, int lane) {
  const Kernel& kernel = warp.block->launch.program->kernel;
  const Dim& block = warp.block->index;
  const auto& thread = warp.thread_index;
  return fmt::format("{}\n  block        ({}, {}, {})\n  thread       ({}, {}, {})",
                     kernel.describe(kernel.statements[instruction.statement]), block[0], block[1],
                     block[2], thread[0][lane], thread[1][lane], thread[2][lane]);
}

void fault(const Warp& warp, const Instruction& instruction, int lane, std::string_view cause,
           std::string_view postscript) {
  fail(fmt::format("{}\n  kernel       {}\n{}{}{}", cause, warp.block->launch.program->kernel.name,
                   describe(warp, instruction, lane), postscript.empty() ? "" : "\n", postscript));
}

void require_full_warp(const Warp& warp, const Instruction& instruction, Mask lanes) {
  if (lanes != kAllLanes) {
    fault(warp, instruction, first_lane(lanes), "this instruction needs all 32 lanes");
  }
}

std::span<Warp> warpgroup_of(Warp& warp, const Instruction& instruction, Mask lanes) {
  require_full_warp(warp, instruction, lanes);
  const size_t first = size_t{warp.index_in_block()} / kWarpgroupWarps * kWarpgroupWarps;
  if (first + kWarpgroupWarps > warp.block->warps.size()) {
    fault(warp, instruction, 0, "this instruction needs a warpgroup of 128 threads");
  }
  return warp.block->warps.subspan(first, kWarpgroupWarps);
}

}  // namespace gpusim
