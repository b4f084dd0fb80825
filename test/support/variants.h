// For tests that run once for each variant that the device under test has.
#pragma once

#include "kernels/core/card.h"
#include "test/support/rig.h"
#include "tools/measure/variations.h"

namespace dither::test {

inline Family family_under_test() {
  return !on_cuda() ? Family::portable : is_hopper() ? Family::hopper : Family::ampere;
}

inline std::vector<Variation> variations_of(const Trial::Recipe& recipe) {
  return Variations(family_under_test(), std::nullopt).of(device(), recipe);
}

}  // namespace dither::test
