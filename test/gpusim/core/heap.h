// Device memory and pinned host memory: everything that a global address can name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

namespace gpusim {

// All ones is a NaN in every floating-point format, and a wild index.
inline void poison(void* memory, size_t bytes) { std::memset(memory, 0xff, bytes); }

// What is known of a byte of global memory. The last two are cleared when a kernel ends.
enum Mark : uint8_t { kInitialised = 1, kJustRead = 2, kJustWritten = 4 };

// A range of simulated addresses, and the host memory behind it.
struct Region {
  uint64_t begin = 0;
  uint64_t size = 0;
  std::byte* host = nullptr;
  uint8_t* marks = nullptr;  // in the heap: one for each byte, then a flag for each page

  static constexpr uint64_t kPageBytes = 4096;
  uint8_t* marks_at(uint64_t address) const { return marks + (address - begin); }
  uint8_t* touched_pages() const { return marks + size; }

  bool holds(uint64_t address, uint64_t bytes) const {
    return bytes <= size && address - begin <= size - bytes;
  }
  std::byte* at(uint64_t address) const { return host + (address - begin); }

  // Where an address lies in relation to this region, in words.
  std::string describe(uint64_t address) const;
};

inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

namespace heap {

enum class Kind { kDevice, kPinned };

// Device allocations start in separate slots of 2^kSlotBits addresses, with an empty slot between
// neighbours, so that an overrun lands in nothing.
inline constexpr int kSlotBits = 32;

// Returns poisoned memory, or an empty region when there is no room.
Region allocate(Kind kind, size_t bytes);

// Returns false unless an allocation of that kind starts at the address.
bool release(Kind kind, uint64_t address);

// The allocation that holds the address or else lies closest to it; empty if there is none at all.
Region nearest(uint64_t address);

// The allocation that holds a range. A range that leaves it is a fault of `user`.
Region resolve(uint64_t address, size_t bytes, std::string_view user);

bool is_device_address(uint64_t address);
size_t free_device_bytes();

}  // namespace heap
}  // namespace gpusim
