// From an image's bytes to Inception's input, in the two ways in which FID is computed.
#pragma once

#include <cstdint>

#include "kernels/core/portable.h"

namespace dither {

enum class FidProtocol {
  blog,  // torchmetrics: bilinear between the pixels' centres, and antialiased when shrinking
  adm,   // TensorFlow 1: bilinear at i · size / 299
};

const char* to_string(FidProtocol protocol);

// From rows of RGB bytes to [3, 299, 299] values of (x − 128) / 128.
void to_inception_input(const std::uint8_t* pixels, Index width, Index height, FidProtocol protocol,
                        float* input);

}  // namespace dither
