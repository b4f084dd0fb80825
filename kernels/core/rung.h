// A ladder leads from an op's plainest kernel to the shipped one. Each rung adds one idea.
#pragma once

#include <vector>

#include "kernels/core/context.h"

namespace dither::kernels {

template <class Args>
struct Rung {
  const char* name;
  const char* idea;
  const char* file;  // under kernels/
  void (*start)(const Cuda&, const Args&);
  bool needs_hopper = false;
};

// From the bottom up. It is empty in a build without CUDA.
template <class Args>
using Ladder = std::vector<Rung<Args>>;

// The op's own arguments, for one rung. The CPU runs them as it always does.
template <class Args>
struct OnRung : Args {
  void (*start)(const Cuda&, const Args&);
};

template <class Args>
void run(const Cuda& cuda, const OnRung<Args>& args) {
  args.start(cuda, args);
}

}  // namespace dither::kernels
