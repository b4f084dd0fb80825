#include "test/gpusim/core/arch.h"

#include <cstdlib>

#include "test/gpusim/core/fail.h"

namespace gpusim {

const Arch& arch() {
  static const Arch kChosen = [] {
    const char* name = std::getenv(kArchVariable);
    if (!name) return kArchs.front();
    for (const Arch& candidate : kArchs) {
      if (candidate.name == name) return candidate;
    }
    fail(fmt::format("unknown architecture {}: choose sm_80 or sm_90", name));
  }();
  return kChosen;
}

int gpu_count() {
  const char* text = std::getenv(kGpusVariable);
  const int count = text ? std::atoi(text) : 1;
  if (count < 1 || count > 64) fail(fmt::format("there can be 1 to 64 GPUs, not {}", text));
  return count;
}

int multiprocessor_count() {
  const char* text = std::getenv(kMultiprocessorsVariable);
  const int most = arch().multiprocessors;
  const int count = text && *text ? std::atoi(text) : most;
  if (count < 2 || count > most) {
    fail(fmt::format("there can be 2 to {} multiprocessors, not {}", most, text));
  }
  return count;
}

}  // namespace gpusim
