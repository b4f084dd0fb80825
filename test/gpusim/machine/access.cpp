#include "test/gpusim/machine/access.h"

#include <fmt/core.h>

#include <array>

namespace gpusim {
namespace {

constexpr std::array kSpaceNames = {"generic", "global", "shared", "local", "parameter"};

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

// The region of a state space that holds the address or, failing that, one close to it.
Region region_near(Warp& warp, Space space, uint64_t address, int lane) {
  Block& block = *warp.block;
  if (space == Space::kGlobal) {
    auto& recent = block.recent_allocations;
    Region& region = recent[(address >> heap::kSlotBits) % recent.size()];
    if (!region.holds(address, 1)) region = heap::nearest(address);
    return region;
  }
  if (space == Space::kShared) {
    Region near;
    for (const Region& region : block.shared_regions) {
      if (near.size == 0 || region.begin <= address) near = region;
    }
    return near;
  }
  if (space == Space::kLocal) {
    const size_t frame = warp.local.size() / kLanes;
    return {0, frame, warp.local.data() + lane * frame};
  }
  const auto& parameters = block.launch.parameters;
  return {0, parameters.size(), const_cast<std::byte*>(parameters.data())};
}

struct Target {
  Space space;
  Region region;  // in the addresses that the instruction uses
};

Target target_of(Warp& warp, Space space, uint64_t address, int lane) {
  if (space != Space::kGeneric) return {space, region_near(warp, space, address, lane)};
  space = space_behind(address);
  Region region = region_near(warp, space, address - window(space), lane);
  region.begin += window(space);
  return {space, region};
}

bool forbidden(Space space, Access access) {
  return space == Space::kParam && access.kind == Access::kWrite;
}

std::byte* check(Warp& warp, const Instruction& instruction, int lane, Access access,
                 uint64_t address, uint32_t bytes_used) {
  const Target target = target_of(warp, instruction.addresses[access.address].space, address, lane);
  const char* problem = !target.region.holds(address, bytes_used) ? "out-of-bounds"
                        : address % access.bytes != 0             ? "misaligned"
                        : forbidden(target.space, access)         ? "forbidden"
                                                                  : nullptr;
  if (!problem) return target.region.at(address);
  fault(warp, instruction, lane,
        fmt::format("{} {} {} of {} bytes at {:#x}: {}", problem,
                    kSpaceNames[static_cast<int>(target.space)],
                    access.kind == Access::kRead ? "read" : "write", bytes_used, address,
                    target.region.describe(address)));
}

}  // namespace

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
  const auto [space, region] =
      target_of(warp, instruction.addresses[access.address].space, addresses[first], first);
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
  if (sound && space != Space::kLocal && !forbidden(space, access)) return pointers;

  for_each_lane(lanes, [&](int lane) {
    pointers[lane] = check(warp, instruction, lane, access, addresses[lane], access.bytes);
  });
  for_each_lane(~lanes, [&](int lane) { pointers[lane] = pointers[first]; });
  return pointers;
}

std::byte* locate_if_uniform(Warp& warp, const Instruction& instruction, Mask lanes,
                             Access access) {
  if (instruction.addresses[access.address].space != Space::kParam) return nullptr;
  const Lanes<uint64_t> addresses = addresses_of(warp, instruction, access.address);
  uint64_t differences = 0;
  for (const uint64_t address : addresses) differences |= address ^ addresses[0];
  if (differences != 0) return nullptr;
  return check(warp, instruction, first_lane(lanes), access, addresses[0], access.bytes);
}

std::byte* locate_lane(Warp& warp, const Instruction& instruction, int lane, Access access,
                       uint32_t bytes_used) {
  const uint64_t address = addresses_of(warp, instruction, access.address)[lane];
  return check(warp, instruction, lane, access, address, bytes_used);
}

}  // namespace gpusim
