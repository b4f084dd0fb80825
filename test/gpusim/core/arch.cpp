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

}  // namespace gpusim
