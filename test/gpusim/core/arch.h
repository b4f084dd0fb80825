// The devices that gpusim can pose as.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace gpusim {

struct Arch {
  std::string_view name;
  int capability;  // 10 * major + minor
  int multiprocessors;
  int max_shared_bytes;  // for one block, after opting in

  bool hopper() const { return capability == 90; }
};

inline constexpr Arch kAmpere{"sm_80", 80, 108, 163 << 10};
inline constexpr Arch kHopper{"sm_90", 90, 132, 227 << 10};

inline constexpr int kDefaultSharedBytes = 48 << 10;
inline constexpr int kMaxBlockThreads = 1024;
inline constexpr std::array<int, 3> kMaxBlockSize = {1024, 1024, 64};
inline constexpr std::array<int, 3> kMaxGridSize = {0x7fffffff, 65535, 65535};
inline constexpr int kReservedSharedBytes = 1024;  // by the system, in each block
inline constexpr int kResidentBlocks = 32;         // on one multiprocessor
inline constexpr int kResidentThreads = 2048;
inline constexpr int kBlockRegisters = 64 << 10;
inline constexpr int kPortableClusterBlocks = 8;
inline constexpr int kMaxClusterBlocks = 16;
inline constexpr int kMaxGpus = 64;
inline constexpr size_t kDeviceBytes = size_t{80} << 30;

}  // namespace gpusim
