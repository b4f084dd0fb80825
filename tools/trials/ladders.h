// Each rung of a ladder as a case, on the same operands.
#pragma once

#include "tools/trials/cases.h"

namespace dither {

struct RungCase : Case {
  std::string idea, source;
  bool needs_hopper;
};

// The sides are rows, columns and depth.
std::vector<RungCase> gemm_rungs(Shape sides);
// Images, tokens and width.
std::vector<RungCase> norm_rungs(Shape sides);

}  // namespace dither
