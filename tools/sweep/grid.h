// A sweep file, multiplied out. docs/sweeps.md has the format.
#pragma once

#include <set>

#include "engine/files.h"
#include "tools/cli/flags.h"

namespace dither {

struct GridPoint {
  FlagValues flags;
  std::set<std::string> varied;  // the flags that a grid or a case has set
};

struct Grid {
  std::string out;  // empty if the file names no folder
  std::vector<GridPoint> points;
};

// In the file's order: the last axis turns fastest, and the cases faster still.
Grid read_grid(const fs::path& file, const Flags& known);

}  // namespace dither
