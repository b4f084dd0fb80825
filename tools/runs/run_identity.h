// When two runs are the same experiment.
#pragma once

#include "tools/cli/flags.h"

namespace dither {

// Every flag that bears on a run with these `values`, in one spelling, and with the defaults that
// follow other flags worked out. One that is left to the program is empty. Names that a run does
// not have pass through.
FlagValues spelt_out(const FlagValues& values);

// --muon, and the flags that have no effect without it.
bool belongs_to_muon(const std::string& name);

// Whether a flag changes only how the work is done or recorded, and what is learnt by rounding at
// most.
bool is_incidental(const std::string& name);

}  // namespace dither
