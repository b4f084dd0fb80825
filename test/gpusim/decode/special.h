// Special registers, such as %tid.x.
#pragma once

#include <string_view>

#include "test/gpusim/machine/program.h"

namespace gpusim {

// A handler that copies the named register to its output, or null for an unknown name.
Handler special_register_reader(std::string_view name);

}  // namespace gpusim
