#include "test/gpusim/machine/traffic.h"

#include <algorithm>

namespace gpusim {

void count_sectors(Counts& counts, Lanes<uint64_t> addresses, uint32_t bytes) {
  ++counts.global_accesses;
  std::sort(addresses.begin(), addresses.end());
  uint64_t previous = UINT64_MAX;
  for (const uint64_t address : addresses) {
    if (address != previous) counts.requested_bytes += bytes;
    if (address / kSectorBytes != previous / kSectorBytes) counts.sector_bytes += kSectorBytes;
    previous = address;
  }
}

void count_sectors(Counts& counts, uint64_t address, uint32_t bytes) {
  counts.requested_bytes += bytes;
  counts.sector_bytes +=
      ((address + bytes - 1) / kSectorBytes - address / kSectorBytes + 1) * kSectorBytes;
}

void count_bank_conflicts(Counts& counts, const Instruction& instruction,
                          const Lanes<uint64_t>& addresses, Mask lanes, uint32_t bytes) {
  // An aligned access of several words takes as many neighbouring banks, which act as one.
  const uint32_t unit = std::max(bytes, 4U);
  const int banks = static_cast<int>(128 / unit);
  for (int first = 0; first < kLanes; first += banks) {
    Lanes<uint64_t> units;
    auto* end = units.begin();
    Lanes<uint32_t> demands{};
    uint32_t passes = 1;
    for_each_lane(lanes & kAllLanes >> (kLanes - banks) << first, [&](int lane) {
      const uint64_t wanted = addresses[lane] / unit;
      if (std::find(units.begin(), end, wanted) != end) return;  // a broadcast
      *end++ = wanted;
      passes = std::max(passes, ++demands[wanted % banks]);
    });
    if (end != units.begin()) counts.shared_passes += passes;
    counts.bank_conflicts += passes - 1;
    if (instruction.in_loop) counts.loop_bank_conflicts += passes - 1;
  }
}

}  // namespace gpusim
