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

inline constexpr std::array kArchs = {Arch{"sm_80", 80, 108, 163 << 10},
                                      Arch{"sm_90", 90, 132, 227 << 10}};

// How the launcher tells the stand-ins.
inline constexpr const char* kSuffixVariable = "GPUSIM_NAME_SUFFIX";
inline constexpr const char* kMultiprocessorsVariable = "GPUSIM_MULTIPROCESSORS";
inline constexpr const char* kArchVariable = "GPUSIM_ARCH";
inline constexpr const char* kGpusVariable = "GPUSIM_GPUS";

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
inline constexpr size_t kDeviceBytes = size_t{80} << 30;

const Arch& arch();
int gpu_count();
// The architecture's, or fewer, so that a persistent kernel's loop turns on a small input.
int multiprocessor_count();

}  // namespace gpusim
