#include "test/gpusim/machine/mbarrier.h"

#include <fmt/format.h>

namespace gpusim {
namespace {

constexpr uint32_t kBytes = 8;
constexpr int32_t kMaxCount = (1 << 20) - 1;

std::string name_of(const Cluster& cluster, size_t place) {
  std::string name = fmt::format("the mbarrier at {:#x}", place % cluster.shared_stride);
  if (cluster.blocks.size() == 1) return name;
  return fmt::format("{} in block {} of the cluster", name, cluster.rank_at(place));
}

}  // namespace

size_t mbarrier_place(const Actor& actor, Space space, uint64_t address) {
  return locate_shared(actor, {space, address, kBytes, kBytes, true});
}

void create_mbarrier(const Actor& actor, size_t place, uint32_t count) {
  auto& [warp, instruction, lane] = actor;
  Cluster& cluster = warp.cluster();
  if (count < 1 || count > kMaxCount) {
    actor.fault(fmt::format("{} cannot expect {} arrivals", name_of(cluster, place), count));
  }
  // Until it is invalidated, no other instruction may use its bytes.
  const Use use(warp, instruction, lane, true, Engine::kMbarrier);
  cluster.history.add(warp, use.until(lane, kUnfinished), place, kBytes);
  const Agent agent = cluster.next_agent++;
  cluster.mbarriers[place] = {agent, static_cast<int32_t>(count), static_cast<int32_t>(count)};
  warp.knowledge.learn(kLaneBit[lane], agent, Mbarrier::kInitialisedTime);
}

void destroy_mbarrier(const Actor& actor, size_t place) {
  mbarrier_at(actor, place);
  Cluster& cluster = actor.warp.cluster();
  cluster.mbarriers.erase(place);
  cluster.history.settle(Use(actor.warp, actor.instruction, actor.lane, true), place, kBytes);
}

Mbarrier& mbarrier_at(const Actor& actor, size_t place) {
  Cluster& cluster = actor.warp.cluster();
  const auto found = cluster.mbarriers.find(place);
  if (found == cluster.mbarriers.end() ||
      actor.warp.knowledge.latest(kLaneBit[actor.lane], found->second.agent) == 0) {
    actor.fault(fmt::format("uninitialised mbarrier: no mbarrier.init of {} is ordered before this",
                            name_of(cluster, place)));
  }
  return found->second;
}

void advance(const Actor& actor, Mbarrier& barrier, int32_t bytes, int32_t arrivals) {
  actor.warp.cluster().progressed = true;
  if (arrivals > barrier.pending) {
    actor.fault(fmt::format("too many arrivals: {} at an mbarrier whose phase expects {} more",
                            arrivals, barrier.pending));
  }
  if (std::abs(int64_t{barrier.bytes_owed} + bytes) > kMaxCount) {
    actor.fault("an mbarrier's count of bytes leaves its 20 bits");
  }
  barrier.bytes_owed += bytes;
  barrier.pending -= arrivals;
  if (barrier.pending != 0 || barrier.bytes_owed != 0) return;
  barrier.gathered.raise(barrier.agent, barrier.end_of_phase());
  barrier.completed = barrier.gathered;
  barrier.pending = barrier.expected;
  ++barrier.phase;
}

void check_mbarriers_at_exit(const Block& block) {
  const Cluster& cluster = *block.cluster;
  for (const auto& [place, barrier] : cluster.mbarriers) {
    if (cluster.rank_at(place) != block.rank) continue;
    for (const auto& [thread, arrival] : barrier.remote_arrivals) {
      const int lane = first_lane(arrival.lanes);
      if (block.departed[arrival.agents + lane] >= arrival.time) continue;
      fault(cluster.warps[arrival.warp], cluster.launch.program->code[arrival.pc], lane,
            fmt::format("race: nothing waits for this arrival at {} before that block exits",
                        name_of(cluster, place)));
    }
  }
}

std::string describe_mbarriers(const Cluster& cluster) {
  std::string text;
  for (const auto& [place, barrier] : cluster.mbarriers) {
    text += fmt::format("{} is in phase {}, and lacks {} of {} arrivals and {} bytes\n",
                        name_of(cluster, place), barrier.phase, barrier.pending, barrier.expected,
                        barrier.bytes_owed);
  }
  return text;
}

}  // namespace gpusim
