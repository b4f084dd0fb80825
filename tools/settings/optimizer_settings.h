// The optimizers' flags.
#pragma once

#include "optim/config.h"
#include "tools/cli/flags.h"

namespace dither {

Flags optimizer_flags(OptimizerConfig& config);
// Those of them that decide which products Muon launches.
Flags muon_shape_flags(OptimizerConfig& config);
bool is_for_muon(const Flag& flag);
// Throws an Error, in terms of flags, unless the values fit together.
void validate(const OptimizerConfig& config);

}  // namespace dither
