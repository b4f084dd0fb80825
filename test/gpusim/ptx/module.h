// The PTX of one translation unit: its variables, its source files, and where each kernel starts.
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "test/gpusim/ptx/variable.h"

namespace gpusim {

struct Module {
  // Gives the global and constant variables their device memory. The text must outlive the module.
  explicit Module(std::string_view text);
  Module(const Module&) = delete;

  std::vector<std::string_view> tokens;
  int target = 0;  // the capability that it was compiled for
  std::map<std::string_view, std::span<const std::string_view>> entries;
  // Those with a body, from just after `.func`.
  std::map<std::string_view, std::span<const std::string_view>> functions;
  std::map<std::string_view, uint64_t> global_addresses;
  std::map<std::string_view, Variable> shared_variables;
  std::map<uint64_t, std::string_view> files;
};

}  // namespace gpusim
