// Modifiers that all instructions with addresses share.
#pragma once

#include "test/gpusim/decode/decoder.h"
#include "test/gpusim/machine/access.h"

namespace gpusim {

// Generic when the instruction names no state space.
Space take_space(Decoder& d);

// Hints change speed and never results.
void take_cache_hints(Decoder& d);
void skip_cache_policy(Decoder& d);  // the last operand, with .L2::cache_hint

}  // namespace gpusim
