#pragma once

#include "engine/files.h"

namespace dither::report {

// A `data:` URL of the picture. A large one is shrunk, or a page of 20 grids would take 200 MB.
std::string picture_url(const fs::path& path);

}  // namespace dither::report
