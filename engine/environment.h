#pragma once

#include "engine/files.h"

namespace dither {

// Of the environment. It is empty if it is not set.
std::string variable(const char* name);

// For what is costly to make and can be made again. DITHER_CACHE chooses it. It may not exist yet.
fs::path cache_folder();

}  // namespace dither
