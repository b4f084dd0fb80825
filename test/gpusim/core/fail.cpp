#include "test/gpusim/core/fail.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace gpusim {

void fail(std::string_view message) {
  // Never unlocked: when several blocks fault at once, the first one speaks.
  static std::mutex first;
  first.lock();
  std::fflush(nullptr);
  fmt::print(stderr, "gpusim: {}\n", message);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace gpusim
