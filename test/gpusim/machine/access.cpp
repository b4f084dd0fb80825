#include "test/gpusim/machine/access.h"

#include <fmt/format.h>

#include <array>

#include "test/gpusim/machine/traffic.h"

namespace gpusim {
namespace {

constexpr std::array kSpaceNames = {"generic", "global", "shared", "local", "parameter"};

Region allocation_near(Cluster& cluster, uint64_t address) {
  auto& recent = cluster.recent_allocations;
  Region& region = recent[(address >> heap::kSlotBits) % recent.size()];
  if (!region.holds(address, 1)) {
    region = heap::nearest(address);
    cluster.used_allocations.try_emplace(region.begin, region);
  }
  return region;
}

// Null if another block is named where only the thread's own may be, or there is none so named.
const Block* block_named(const Warp& warp, Space space, uint64_t address) {
  const uint64_t number = address >> kSharedOffsetBits;
  const auto& blocks = warp.cluster().blocks;
  if (number == 0 || number == warp.block->rank + 1) return warp.block;
  return space == Space::kCluster && number <= blocks.size() ? &blocks[number - 1] : nullptr;
}

struct Target {
  Space space;
  Region region;  // in the addresses that the instruction uses
  const Block* owner = nullptr;
};

// The region of a state space that holds the address or, failing that, one close to it.
Target target_of(Warp& warp, Space space, uint64_t address, int lane) {
  if (space == Space::kGeneric) {
    space = space_behind(address);
    Target target = target_of(warp, space == Space::kShared ? Space::kCluster : space,
                              address - window(space), lane);
    target.region.begin += window(space);
    return target;
  }
  if (space == Space::kGlobal) return {space, allocation_near(warp.cluster(), address)};
  if (space == Space::kLocal) {
    const size_t frame = warp.local.size() / kLanes;
    return {space, {0, frame, warp.local.data() + lane * frame}};
  }
  if (space == Space::kParam) {
    const auto& parameters = warp.block->launch.parameters;
    return {space, {0, parameters.size(), const_cast<std::byte*>(parameters.data())}};
  }
  const Block* named = block_named(warp, space, address);
  const uint64_t offset = named ? address & kSharedOffsetMask : address;
  Target target{Space::kShared, {}, named ? named : warp.block};
  for (const Region& region : target.owner->shared_regions) {
    if (target.region.size == 0 || region.begin <= offset) target.region = region;
  }
  target.region.begin += address - offset;
  return target;
}

// What is wrong with using the target at all, if anything.
const char* objection_to(const Warp& warp, const Target& target, bool writes) {
  if (target.space == Space::kParam && writes) return "parameters are read-only";
  if (!target.owner || target.owner == warp.block) return nullptr;
  if (target.owner->live_warps == 0) return "that block of the cluster has exited";
  return warp.knows_cluster_runs ? nullptr
                                 : "no cluster barrier has shown that block to be running";
}

Target check(Warp& warp, const Instruction& instruction, int lane, const Reach& reach) {
  const auto [space, address, bytes, alignment, writes] = reach;
  const Target target = target_of(warp, space, address, lane);
  const char* objection = objection_to(warp, target, writes);
  const char* problem = !target.region.holds(address, bytes) ? "out-of-bounds"
                        : address % alignment != 0           ? "misaligned"
                        : objection                          ? "forbidden"
                                                             : nullptr;
  if (!problem) return target;
  fault(warp, instruction, lane,
        fmt::format("{} {} {} of {} bytes at {:#x}: {}", problem,
                    kSpaceNames[static_cast<int>(target.space)], writes ? "write" : "read", bytes,
                    address, objection ? objection : target.region.describe(address)));
}

void touch_global(Warp& warp, const Instruction& instruction, int lane, const Region& region,
                  uint64_t address, uint32_t bytes, bool writes) {
  const Job& job = warp.cluster().job;
  if (job.touch(region, address, bytes, writes)) return;
  fault(warp, instruction, lane, job.objection(region, address, bytes, writes));
}

// Holds lanes whose addresses all lie in one target against the rules on hazards.
void observe(Warp& warp, const Instruction& instruction, Mask lanes, Access access,
             const Target& target, const Lanes<uint64_t>& addresses) {
  Cluster& cluster = warp.cluster();
  const auto observe_as = [&](bool writes) {
    if (target.space == Space::kGlobal) {
      for_each_lane(lanes, [&](int lane) {
        touch_global(warp, instruction, lane, target.region, addresses[lane], access.bytes, writes);
      });
    } else if (target.space == Space::kShared) {
      Use use(warp, instruction, 0, writes, access.engine);
      if (access.engine == Engine::kCpAsync) use = use.until(0, kUnfinished);
      for_each_lane(lanes, [&](int lane) {
        use.lanes = kLaneBit[lane];
        cluster.history.add(warp, use, cluster.place_of(target.region.at(addresses[lane])),
                            access.bytes);
      });
    }
  };
  if (access.kind != Access::kWrite) observe_as(false);
  if (access.kind != Access::kRead) observe_as(true);
}

}  // namespace

Lanes<uint64_t> addresses_of(Warp& warp, const Instruction& instruction, int which) {
  const Address& address = instruction.addresses[which];
  const uint32_t base = instruction.operands[instruction.outputs + which];
  Lanes<uint64_t> result;
  if (address.wide) {
    const auto& row = warp.row<uint64_t>(base);
    for (int lane = 0; lane < kLanes; ++lane) result[lane] = row[lane] + address.offset;
  } else {
    const auto& row = warp.row(base);
    for (int lane = 0; lane < kLanes; ++lane) result[lane] = row[lane] + address.offset;
  }
  return result;
}

Space space_behind(uint64_t generic_address) {
  for (const Space space : {Space::kShared, Space::kLocal, Space::kParam}) {
    if (generic_address >> kWindowBits == window(space) >> kWindowBits) return space;
  }
  return Space::kGlobal;
}

uint64_t in_block(uint64_t address, uint32_t rank) {
  return address >> 32 << 32 | uint64_t{rank + 1} << kSharedOffsetBits |
         (address & kSharedOffsetMask);
}

Lanes<std::byte*> locate(Warp& warp, const Instruction& instruction, Mask lanes, Access access) {
  Lanes<uint64_t> addresses = addresses_of(warp, instruction, access.address);
  const int first = first_lane(lanes);
  if (lanes != kAllLanes) {
    Lanes<uint64_t> stand_in;
    stand_in.fill(addresses[first]);
    blend(addresses, stand_in, ~lanes);
  }

  // Nearly always the whole warp is within one region. An offset outside it, on either side, sets
  // the top bit of `outside`.
  const Space space = instruction.addresses[access.address].space;
  const bool writes = access.kind != Access::kRead;
  const Target target = target_of(warp, space, addresses[first], first);
  const Region& region = target.region;
  Lanes<std::byte*> pointers;
  uint64_t outside = 0;
  uint64_t low_bits = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    const uint64_t offset = addresses[lane] - region.begin;
    outside |= offset | (region.size - access.bytes - offset);
    low_bits |= addresses[lane];
    pointers[lane] = reinterpret_cast<std::byte*>(address_of(region.host) + offset);
  }
  const bool sound = outside >> 63 == 0 && (low_bits & (access.bytes - 1)) == 0;
  if (sound && target.space != Space::kLocal && !objection_to(warp, target, writes)) {
    observe(warp, instruction, lanes, access, target, addresses);
  } else {
    for_each_lane(lanes, [&](int lane) {
      const Target own = check(warp, instruction, lane,
                               {space, addresses[lane], access.bytes, access.bytes, writes});
      observe(warp, instruction, kLaneBit[lane], access, own, addresses);
      pointers[lane] = own.region.at(addresses[lane]);
    });
    for_each_lane(~lanes, [&](int lane) { pointers[lane] = pointers[first]; });
  }

  if (Cluster& cluster = warp.cluster(); cluster.counts_traffic) {
    if (target.space == Space::kGlobal) count_sectors(cluster.counts, addresses, access.bytes);
    if (target.space == Space::kShared) {
      count_bank_conflicts(cluster.counts, instruction, addresses, lanes, access.bytes);
    }
  }
  return pointers;
}

std::byte* locate_if_uniform(Warp& warp, const Instruction& instruction, Mask lanes,
                             Access access) {
  if (instruction.addresses[access.address].space != Space::kParam) return nullptr;
  const Lanes<uint64_t> addresses = addresses_of(warp, instruction, access.address);
  uint64_t differences = 0;
  for (const uint64_t address : addresses) differences |= address ^ addresses[0];
  if (differences != 0) return nullptr;
  return locate_range({warp, instruction, first_lane(lanes)},
                      {Space::kParam, addresses[0], access.bytes, access.bytes, false});
}

std::byte* locate_range(const Actor& actor, const Reach& reach) {
  const auto& [warp, instruction, lane] = actor;
  const Target target = check(warp, instruction, lane, reach);
  if (target.space == Space::kGlobal) {
    touch_global(warp, instruction, lane, target.region, reach.address, reach.bytes, reach.writes);
  }
  return target.region.at(reach.address);
}

size_t locate_shared(const Actor& actor, const Reach& reach) {
  const auto& [warp, instruction, lane] = actor;
  const Target target = check(warp, instruction, lane, reach);
  if (target.space != Space::kShared) {
    fault(warp, instruction, lane, fmt::format("{:#x} is not in shared memory", reach.address));
  }
  return warp.cluster().place_of(target.region.at(reach.address));
}

}  // namespace gpusim
