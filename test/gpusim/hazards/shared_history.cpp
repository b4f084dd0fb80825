#include "test/gpusim/hazards/shared_history.h"

#include <fmt/format.h>

#include <set>
#include <tuple>

#include "test/gpusim/machine/state.h"

namespace gpusim {
namespace {

uint16_t byte_mask(size_t place, uint32_t bytes) {
  return ((1U << bytes) - 1) << place % SharedHistory::kGranule;
}

bool in_async_proxy(const Use& use) {
  return use.engine == Engine::kBulkCopy || use.engine == Engine::kWgmma;
}

bool by_thread(const Use& use) { return use.engine <= Engine::kAtomic; }

std::string name_of(const Use& use) {
  constexpr std::array kEngines = {"",           "",       "atomic ",  "cp.async ",
                                   "bulk-copy ", "wgmma ", "mbarrier "};
  return fmt::format("{}{}", kEngines[static_cast<int>(use.engine)], use.writes ? "write" : "read");
}

[[noreturn]] void report(const Warp& warp, const Use& use, const Use& earlier, int earlier_lane,
                         size_t place, bool only_fence) {
  const Cluster& cluster = *warp.block->cluster;
  const auto& code = cluster.launch.program->code;
  const size_t address = place / SharedHistory::kGranule * SharedHistory::kGranule +
                         std::countr_zero<uint16_t>(use.bytes & earlier.bytes);
  const char* remedy = only_fence           ? "no fence.proxy.async lies between it and"
                       : by_thread(earlier) ? "no barrier orders it with"
                       : earlier.engine == Engine::kMbarrier ? "no mbarrier.inval has undone"
                                                             : "it does not follow a wait for";
  fault(warp, code[use.pc], first_lane(use.lanes),
        fmt::format("{}: shared {} at {:#x}: {} an earlier {}",
                    only_fence ? "missing proxy fence" : "race", name_of(use),
                    address % cluster.shared_stride, remedy, name_of(earlier)),
        fmt::format("the earlier {}:\n{}", name_of(earlier),
                    describe(cluster.warps[earlier.warp], code[earlier.pc], earlier_lane)));
}

// Each of `earlier` that shares a byte with the use must be ordered before it. Returns those bytes.
uint16_t require_order(const Warp& warp, const Use& use, std::span<const Use> earlier,
                       size_t place) {
  const Knowledge& knowledge = warp.knowledge;
  const Mask observers = use.engine == Engine::kWgmma ? kAllLanes : use.lanes;
  uint16_t covered = 0;
  for (const Use& other : earlier) {
    if ((other.bytes & use.bytes) == 0) continue;
    covered |= other.bytes & use.bytes;
    if (use.engine == Engine::kAtomic && other.engine == Engine::kAtomic) continue;
    const Mask own = other.own && other.warp == use.warp ? observers : 0;
    for_each_lane(other.lanes & ~own, [&](int lane) {
      if (knowledge.latest(observers, other.agents + lane) >= other.time) return;
      report(warp, use, other, lane, place, false);
    });
    if (!in_async_proxy(use) || !other.own || !other.writes) continue;
    for_each_lane(other.lanes, [&](int lane) {
      if (knowledge.latest(observers, knowledge.fenced(other.agents) + lane) >= other.time) return;
      report(warp, use, other, lane, place, true);
    });
  }
  return covered;
}

// Adds to a list of uses that do not conflict with one another.
void remember(std::vector<Use>& uses, const Use& use) {
  if (!uses.empty()) {
    Use& last = uses.back();
    if (last.agents == use.agents && last.time == use.time && last.bytes == use.bytes &&
        last.pc == use.pc) {
      last.lanes |= use.lanes;
      return;
    }
  }
  // Before the list grows, drop each use that a later one of the same agents repeats.
  if (uses.size() >= 64 && uses.size() == uses.capacity()) {
    std::set<std::tuple<Agent, Mask, uint16_t>> seen;
    const auto kept = std::remove_if(uses.rbegin(), uses.rend(), [&](const Use& one) {
      return !seen.emplace(one.agents, one.lanes, one.bytes).second;
    });
    uses.erase(uses.begin(), kept.base());
    uses.reserve(2 * uses.size());
  }
  uses.push_back(use);
}

}  // namespace

Use::Use(const Warp& by, const Instruction& instruction, int lane, bool is_write, Engine through)
    : agents(is_write ? by.knowledge.writer() : by.knowledge.reader()),
      lanes(kLaneBit[lane]),
      time(by.knowledge.now()),
      pc(&instruction - by.block->launch.program->code.data()),
      warp(by.index),
      engine(through),
      writes(is_write) {}

Use Use::until(Agent agent, uint32_t when) const {
  Use result = *this;
  result.agents = agent - first_lane(lanes);
  result.time = when;
  result.own = false;
  return result;
}

void SharedHistory::reset(size_t bytes) {
  granules_.resize(std::max(granules_.size(), bytes / kGranule));
  for (Granule& granule : std::span(granules_).first(bytes / kGranule)) {
    for (auto* uses : {&granule.writes, &granule.atomic_writes, &granule.reads}) uses->clear();
  }
}

void SharedHistory::overwrite(Granule& granule, const Use& use) {
  for (auto* uses : {&granule.writes, &granule.atomic_writes, &granule.reads}) {
    for (Use& other : *uses) other.bytes &= ~use.bytes;
    std::erase_if(*uses, [](const Use& other) { return other.bytes == 0; });
  }
  granule.writes.push_back(use);
}

void SharedHistory::add(const Warp& warp, Use use, size_t place, uint32_t bytes) {
  Granule& granule = granules_[place / kGranule];
  use.bytes = byte_mask(place, bytes);
  uint16_t written = require_order(warp, use, granule.writes, place);
  if (!granule.atomic_writes.empty()) {
    written |= require_order(warp, use, granule.atomic_writes, place);
  }
  if (use.writes) {
    require_order(warp, use, granule.reads, place);
    if (use.engine == Engine::kAtomic) return remember(granule.atomic_writes, use);
    return overwrite(granule, use);
  }
  // CUTLASS loads whole tiles with rows that it never wrote, and drops what comes of them.
  if (written != use.bytes && use.engine != Engine::kLdmatrix) {
    const Cluster& cluster = *warp.block->cluster;
    fault(warp, cluster.launch.program->code[use.pc], first_lane(use.lanes),
          fmt::format("uninitialised shared {} at {:#x}: nothing wrote it, or the write is in a "
                      "race with this read",
                      name_of(use), place % cluster.shared_stride));
  }
  remember(granule.reads, use);
}

void SharedHistory::settle(Use use, size_t place, uint32_t bytes) {
  use.bytes = byte_mask(place, bytes);
  overwrite(granules_[place / kGranule], use);
}

void SharedHistory::check_exit(const Block& block) const {
  const Cluster& cluster = *block.cluster;
  const size_t first = block.rank * cluster.shared_stride;
  for (size_t offset = 0; offset < cluster.shared_stride; offset += kGranule) {
    const Granule& granule = granules_[(first + offset) / kGranule];
    for (const auto* uses : {&granule.writes, &granule.atomic_writes, &granule.reads}) {
      for (const Use& use : *uses) {
        const Warp& user = cluster.warps[use.warp];
        if (user.block == &block && !in_async_proxy(use)) continue;
        for_each_lane(use.lanes, [&](int lane) {
          if (block.departed[use.agents + lane] >= use.time) return;
          fault(user, cluster.launch.program->code[use.pc], lane,
                fmt::format("race: block {} of the cluster exits without waiting for this {} of "
                            "its shared memory at {:#x}",
                            block.rank, name_of(use), offset));
        });
      }
    }
  }
}

}  // namespace gpusim
