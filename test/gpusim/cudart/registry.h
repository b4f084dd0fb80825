// The kernels and variables that nvcc's start-up code registers. Each is read when first needed.
#pragma once

#include <optional>

#include "test/gpusim/core/heap.h"
#include "test/gpusim/machine/program.h"

namespace gpusim {

struct Function {
  Program program;
  std::optional<size_t> chosen_shared_limit;
  bool allows_large_clusters = false;

  const Kernel& kernel() const { return program.kernel; }
  size_t dynamic_shared_limit() const;
};

// By their addresses on the host.
Function& function_at(const void* stub);
Region variable_at(const void* symbol);

}  // namespace gpusim
