// The launcher's options, which reach the stand-ins through the environment.
#pragma once

#include <cstdint>
#include <string>

#include "test/gpusim/core/arch.h"

namespace gpusim {

struct Settings {
  Arch arch;
  int gpus;
  int multiprocessors;  // with few, a persistent kernel's loop turns on a small input
  std::string name_suffix;
  std::string stats_path;
  bool eager_copies;     // asynchronous copies land when issued, rather than as late as they can
  uint32_t seed;         // of the random schedule; 0 takes the warps in turn
  bool misalign_shared;  // dynamic shared memory is aligned as declared, and no better
};

inline constexpr std::array<std::string_view, 8> kOptions = {
    "--arch",   "--gpus", "--multiprocessors", "--name-suffix", "--stats",
    "--copies", "--seed", "--shared-base"};

// GPUSIM_SHARED_BASE for --shared-base.
std::string variable_for(std::string_view option);

// A bad value is a fault, at the first call.
const Settings& settings();

inline const Arch& arch() { return settings().arch; }

}  // namespace gpusim
