// The ways to run an op that between them launch each of its variants.
#pragma once

#include <optional>
#include <set>

#include "tools/trials/trial.h"

namespace dither {

struct Variation {
  std::string name;
  KernelChoices kernels;
};

class Variations {
 public:
  // All variants up to `at_hand`; or, if a family is forced, just what that takes.
  Variations(Family at_hand, std::optional<Family> forced) : at_hand_(at_hand), forced_(forced) {}

  // The portable one, and one for each name of a variant. A choice that an earlier recipe has had
  // stays portable.
  std::vector<Variation> of(Device& device, const Trial::Recipe& recipe);

 private:
  Family at_hand_;
  std::optional<Family> forced_;
  std::set<std::string> seen_;
};

}  // namespace dither
