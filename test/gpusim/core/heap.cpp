#include "test/gpusim/core/heap.h"

#include <cstdlib>
#include <map>

#include "test/gpusim/core/arch.h"
#include "test/gpusim/core/fail.h"
#include "test/gpusim/core/immortal.h"

namespace gpusim {

std::string Region::describe(uint64_t address) const {
  if (size == 0) return "there is no such memory";
  return fmt::format("offset {} from the {} bytes at {:#x}", static_cast<int64_t>(address - begin),
                     size, begin);
}

namespace heap {
namespace {

// No process maps addresses this high, so host code that follows a device pointer crashes.
constexpr uint64_t kDeviceBase = uint64_t{1} << 53;
// All that cudaMalloc promises, and so all that it gives.
constexpr size_t kAlignment = 256;

struct Heap {
  std::map<uint64_t, Region> allocations;
  uint64_t next_slot = (kDeviceBase >> kSlotBits) + 1;
  size_t device_bytes = 0;
};

Heap& state() { return immortal<Heap>(); }

}  // namespace

Region allocate(Kind kind, size_t bytes) {
  if (bytes > (kind == Kind::kDevice ? free_device_bytes() : kDeviceBytes)) return {};
  void* host = std::aligned_alloc(kAlignment, (bytes / kAlignment + 1) * kAlignment);
  auto* marks = static_cast<uint8_t*>(std::calloc(bytes + bytes / Region::kPageBytes + 1, 1));
  if (!host || !marks) {
    std::free(host);
    std::free(marks);
    return {};
  }
  poison(host, bytes);
  // The host's writes cannot be seen.
  if (kind == Kind::kPinned) std::memset(marks, kInitialised, bytes);

  Heap& heap = state();
  Region region{address_of(host), bytes, static_cast<std::byte*>(host), marks};
  if (kind == Kind::kDevice) {
    region.begin = (heap.next_slot << kSlotBits) + kAlignment;
    heap.next_slot += (bytes >> kSlotBits) + 3;
    heap.device_bytes += bytes;
  }
  return heap.allocations[region.begin] = region;
}

bool release(Kind kind, uint64_t address) {
  Heap& heap = state();
  const auto found = heap.allocations.find(address);
  if (found == heap.allocations.end()) return false;
  if (is_device_address(address) != (kind == Kind::kDevice)) return false;
  if (kind == Kind::kDevice) heap.device_bytes -= found->second.size;
  std::free(found->second.host);
  std::free(found->second.marks);
  heap.allocations.erase(found);
  return true;
}

Region nearest(uint64_t address) {
  const auto& allocations = state().allocations;
  if (allocations.empty()) return {};
  const auto above = allocations.upper_bound(address);
  if (above == allocations.begin()) return above->second;
  const Region& below = std::prev(above)->second;
  const uint64_t end = below.begin + below.size;
  if (above == allocations.end() || address < end) return below;
  return address - end < above->first - address ? below : above->second;
}

Region resolve(uint64_t address, size_t bytes, std::string_view user) {
  const Region region = nearest(address);
  if (!region.holds(address, bytes)) {
    fail(fmt::format("{}: {} bytes at {:#x} are out of bounds: {}", user, bytes, address,
                     region.describe(address)));
  }
  return region;
}

bool is_device_address(uint64_t address) { return address >= kDeviceBase; }

size_t free_device_bytes() { return kDeviceBytes - state().device_bytes; }

}  // namespace heap
}  // namespace gpusim
