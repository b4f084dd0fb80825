// target = source + addend, converting between fp32 and the compute type. Either term may be
// absent and then counts as zero, so this also copies and clears. All have one shape.
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

struct Copy {
  static constexpr const char* kName = "copy";
  static constexpr Source kSource{"copy"};
  In source;
  In addend;  // may be the target itself
  Out target;
};

void run(const Cpu&, const Copy& args);
void run(const Cuda& cuda, const Copy& args);

}  // namespace dither::kernels
