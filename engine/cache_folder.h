#pragma once

#include "engine/files.h"

namespace dither {

// For what is costly to make and can be made again. DITHER_CACHE chooses it. It may not exist yet.
fs::path cache_folder();

}  // namespace dither
