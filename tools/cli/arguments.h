// For starting programs.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "tools/cli/flags.h"

namespace dither {

using Arguments = std::vector<std::string>;

// `words`, and then each flag as --name=value.
inline Arguments with_flags(Arguments words, const FlagValues& flags) {
  for (const auto& [name, value] : flags) words.push_back(("--" + name).append("=").append(value));
  return words;
}

// As exec takes them.
inline std::vector<char*> pointers_to(Arguments& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace dither
