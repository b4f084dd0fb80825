// The launcher's options, which reach the stand-ins through the environment.
#pragma once

#include <cstdint>
#include <string>

namespace gpusim {

inline constexpr const char* kCopiesVariable = "GPUSIM_COPIES";
inline constexpr const char* kSeedVariable = "GPUSIM_SEED";
inline constexpr const char* kSharedBaseVariable = "GPUSIM_SHARED_BASE";
inline constexpr const char* kStatsVariable = "GPUSIM_STATS";

struct Settings {
  bool eager_copies;     // asynchronous copies land when issued, rather than as late as they can
  uint32_t seed;         // of the random schedule; 0 takes the warps in turn
  bool misalign_shared;  // dynamic shared memory is aligned as declared, and no better
  std::string stats_path;
};

const Settings& settings();

}  // namespace gpusim
