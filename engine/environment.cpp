#include "engine/environment.h"

#include <cstdlib>

namespace dither {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path cache_folder() {
  if (fs::path chosen = variable("DITHER_CACHE"); !chosen.empty()) return chosen;
  if (const fs::path usual = variable("XDG_CACHE_HOME"); !usual.empty()) return usual / "dither";
  return fs::path(variable("HOME")) / ".cache/dither";
}

}  // namespace dither
