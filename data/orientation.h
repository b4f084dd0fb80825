// EXIF's orientation: from 1 to 8, where 1 is upright.
#pragma once

#include "data/image.h"

namespace dither {

// Each gives 1 if the file does not say, or its EXIF data is damaged.
int jpeg_orientation(std::string_view file);
int png_orientation(std::string_view file);
int webp_orientation(std::string_view file);

Image turn_upright(Image stored, int orientation);

}  // namespace dither
