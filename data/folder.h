// Class folders, and flat folders.
#pragma once

#include "data/layout.h"

namespace dither {

// The first `count` bytes, or as many as there are.
std::string start_of_file(const fs::path& file, std::size_t count);

// A usual extension is believed, which spares opening a million files. Any other file is looked at.
bool is_image_file(const std::string& file);

Data open_image_folder(const fs::path& folder, LabelFile& label_file);

}  // namespace dither
