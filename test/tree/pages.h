// The README and the pages under docs/.
#pragma once

#include <set>
#include <sstream>

#include "engine/files.h"

namespace dither::test {

inline std::set<fs::path> pages() {
  std::set<fs::path> found{DITHER_SOURCE "/README.md"};
  for (const fs::path& path : fs::recursive_directory_iterator(DITHER_SOURCE "/docs")) {
    if (path.extension() == ".md") found.insert(path);
  }
  return found;
}

inline std::vector<std::string> lines_of_page(const fs::path& page) {
  std::vector<std::string> lines;
  std::istringstream text(read_file(page));
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

}  // namespace dither::test
