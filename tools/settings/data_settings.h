// The flags of the commands that read data.
#pragma once

#include "data/source.h"
#include "tools/cli/flags.h"

namespace dither {

// All but the one for the path itself, whose name differs between commands.
Flags data_flags(DataSettings& settings);
Flag image_size_flag(Index& size, std::string help);

}  // namespace dither
