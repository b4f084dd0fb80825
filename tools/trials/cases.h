// Every kernel, in the op that launches it, at the sizes that a model gives it.
#pragma once

#include "models/dit.h"
#include "tools/cli/flags.h"
#include "tools/trials/variations.h"

namespace dither {

// Limits on a row's relative error. One rounding to bf16 is off by 0.4 of kRounded on average.
constexpr double kRounded = 0x1p-8;
constexpr double kRoundedOften = 2 * kRounded;

struct Case {
  std::string name;
  Trial::Recipe recipe;
};

// Those whose names hold `part`. Throws if there are none. An op comes after the ops that its
// portable variant is made of.
std::vector<Case> cases(const DitConfig& model, Index images, const std::string& part = "",
                        OptimizerConfig optimizer = {});

Flag only_flag(std::string& part);

}  // namespace dither
