// What the commands that read data share: flags, and a line of progress.
#pragma once

#include "data/source.h"
#include "tools/flags.h"

namespace dither {

// All but the one for the path itself, whose name differs between commands.
Flags data_flags(DataSettings& settings);
Flag image_size_flag(Index& size, std::string help);

// Shows how far the work is. Its line ends when the last copy goes.
Observer progress_observer();

}  // namespace dither
