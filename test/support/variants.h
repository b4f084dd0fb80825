// For tests that run once for each variant that the device under test has.
#pragma once

#include "kernels/core/card.h"
#include "kernels/core/rung.h"
#include "test/support/rig.h"
#include "tools/trials/variations.h"

namespace dither::test {

inline Family family_under_test() {
  return !on_cuda() ? Family::portable : is_hopper() ? Family::hopper : Family::ampere;
}

// The rungs that it can run. The CPU has one way to do each op, whichever rung is named.
template <class Args>
kernels::Ladder<Args> rungs_under_test(kernels::Ladder<Args> ladder) {
  if (!on_cuda()) return {{"cpu"}};
  std::erase_if(ladder, [](const auto& rung) { return rung.needs_hopper && !is_hopper(); });
  return ladder;
}

inline std::vector<Variation> variations_of(const Trial::Recipe& recipe) {
  return Variations(family_under_test(), std::nullopt).of(device(), recipe);
}

}  // namespace dither::test
