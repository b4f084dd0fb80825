// Class folders, and flat folders.
#pragma once

#include "data/layout.h"

namespace dither {

// A usual extension is believed, which spares opening a million files. Any other file is looked at.
bool is_image_file(const std::string& file);

Data open_image_folder(const fs::path& folder, LabelFile& label_file);

}  // namespace dither
