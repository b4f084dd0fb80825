// Each family of instructions adds its rules to the one table.
#pragma once

#include "test/gpusim/decode/decoder.h"

namespace gpusim {

void add_async_copies(Rules& rules);
void add_atomics(Rules& rules);
void add_barriers(Rules& rules);
void add_bit_operations(Rules& rules);
void add_calls(Rules& rules);
void add_collectives(Rules& rules);
void add_comparisons(Rules& rules);
void add_control_flow(Rules& rules);
void add_conversions(Rules& rules);
void add_fences(Rules& rules);
void add_floating_point(Rules& rules);
void add_half_arithmetic(Rules& rules);
void add_integer_arithmetic(Rules& rules);
void add_matrix_operations(Rules& rules);
void add_mbarriers(Rules& rules);
void add_memory_operations(Rules& rules);
void add_moves(Rules& rules);
void add_setmaxnreg(Rules& rules);
void add_wgmma(Rules& rules);

const Rules& instruction_set();

}  // namespace gpusim
