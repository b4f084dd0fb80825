#include "test/gpusim/instructions/families.h"

namespace gpusim {

const Rules& instruction_set() {
  static const Rules* const kRules = [] {
    auto* rules = new Rules;
    for (const auto add :
         {add_async_copies, add_atomics, add_barriers, add_bit_operations, add_calls,
          add_collectives, add_comparisons, add_control_flow, add_conversions, add_fences,
          add_floating_point, add_half_arithmetic, add_integer_arithmetic, add_matrix_operations,
          add_mbarriers, add_memory_operations, add_moves, add_setmaxnreg, add_wgmma}) {
      add(*rules);
    }
    return rules;
  }();
  return *kRules;
}

}  // namespace gpusim
