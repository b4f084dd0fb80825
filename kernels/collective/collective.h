// What passes between GPUs, through NCCL. Every rank launches the same ones, in the same order, on
// a stream beside the one that computes. Views are dense.
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

struct Collective {
  static constexpr Source kSource{"collective", "cuda.cpp"};
};

// The root's `sum` = Σ over ranks of `terms`, in fp32.
struct Reduce : Collective {
  static constexpr const char* kName = "reduce";
  In terms;
  Out sum;  // only on the root; may be `terms` itself
  int root;
};

// The same for every rank.
struct AllReduce : Collective {
  static constexpr const char* kName = "all_reduce";
  In terms;
  Out sum;
};

// Each other rank's `target` = the root's `source`, in bf16. A rank has one of the two.
struct Broadcast : Collective {
  static constexpr const char* kName = "broadcast";
  In source;
  Out target;
  int root;
};

void run(const Cpu&, const Collective&);
void run(const Cuda& cuda, const Reduce& args);
void run(const Cuda& cuda, const AllReduce& args);
void run(const Cuda& cuda, const Broadcast& args);

}  // namespace dither::kernels
