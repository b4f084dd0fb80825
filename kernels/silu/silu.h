// y = x · sigmoid(x). All views have one shape.
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

struct Silu {
  static constexpr const char* kName = "silu";
  static constexpr Source kSource{"silu"};
  In x;
  Out y;
};

struct SiluBackward {
  static constexpr const char* kName = "silu_backward";
  static constexpr Source kSource{"silu"};
  In x;
  In d_y;
  Out d_x;
};

void run(const Cpu&, const Silu& args);
void run(const Cpu&, const SiluBackward& args);
void run(const Cuda& cuda, const Silu& args);
void run(const Cuda& cuda, const SiluBackward& args);

}  // namespace dither::kernels
