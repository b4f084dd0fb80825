#include "test/gpusim/instructions/families.h"

namespace gpusim {

const Rules& instruction_set() {
  static const Rules* const kRules = [] {
    auto* rules = new Rules;
    for (const auto add :
         {add_async_copies, add_bit_operations, add_collectives, add_comparisons, add_control_flow,
          add_conversions, add_floating_point, add_integer_arithmetic, add_matrix_operations,
          add_memory_operations, add_moves}) {
      add(*rules);
    }
    return rules;
  }();
  return *kRules;
}

}  // namespace gpusim
