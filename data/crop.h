#pragma once

#include "data/image.h"

namespace dither {

// ADM's crop, in Pillow's arithmetic: halve with a box filter while the short side is at least
// twice `size`, resize bicubically until it equals `size`, and cut out the centre.
Image centre_crop(Image image, Index size);

}  // namespace dither
