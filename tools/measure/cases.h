// Every kernel, in the op that launches it, at the sizes that a model gives it.
#pragma once

#include "models/dit.h"
#include "tools/flags.h"
#include "tools/measure/variations.h"

namespace dither {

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
