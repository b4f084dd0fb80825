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
  std::map<std::string_view, std::span<const std::string_view>> entries;
  std::map<std::string_view, uint64_t> global_addresses;
  std::map<std::string_view, Variable> shared_variables;
  std::map<uint64_t, std::string_view> files;
};

// Of the PTX images that nvcc embedded, the newest that a device of this capability can run.
std::string_view ptx_in_fatbin(const void* wrapper, int capability);

}  // namespace gpusim
