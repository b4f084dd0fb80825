// y = value · silu(gate), where a row of x is [value, gate].
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

struct Swiglu {
  static constexpr const char* kName = "swiglu";
  static constexpr Source kSource{"swiglu"};
  In x;   // [images, tokens, 2·width]
  Out y;  // [images, tokens, width]
};

struct SwigluBackward {
  static constexpr const char* kName = "swiglu_backward";
  static constexpr Source kSource{"swiglu"};
  In x;
  In d_y;
  Out d_x;
};

void run(const Cpu&, const Swiglu& args);
void run(const Cpu&, const SwigluBackward& args);
void run(const Cuda& cuda, const Swiglu& args);
void run(const Cuda& cuda, const SwigluBackward& args);

}  // namespace dither::kernels
