#pragma once

#include <variant>

#include "kernels/core/context.h"

namespace dither {

// What a program is traced for. Tracing and planning need no device.
enum class Backend { cpu, cuda };

// Kernels go to the first. The second lets the next batch arrive while they run, and the third lets
// gradients and weights pass between GPUs.
enum class Queue { compute, transfer, network };

// Of activations, their gradients, and the weights that they meet.
constexpr DType compute_dtype(Backend backend) {
  return backend == Backend::cpu ? DType::f32 : DType::bf16;
}

#ifdef DITHER_CUDA
using Context = std::variant<Cpu, Cuda>;
#else
using Context = std::variant<Cpu>;
#endif

}  // namespace dither
