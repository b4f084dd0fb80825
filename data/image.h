#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/files.h"
#include "kernels/core/portable.h"

namespace dither {

// The largest image that is read or written.
constexpr Index kMaxPixels = Index{1} << 28;

// Rows of RGB bytes.
struct Image {
  Image(Index columns, Index rows) : width(columns), height(rows), pixels(3 * columns * rows) {}

  std::uint8_t* at(Index x, Index y) { return &pixels[3 * (y * width + x)]; }
  const std::uint8_t* at(Index x, Index y) const { return &pixels[3 * (y * width + x)]; }

  Index width, height;
  std::vector<std::uint8_t> pixels;
};

// Whether a file that starts with these bytes is JPEG, PNG, WebP, BMP or GIF.
bool looks_like_image(std::string_view start);

// Goes by the content. Alpha is dropped, and a JPEG is turned as its EXIF data says.
Image decode_image(std::string_view bytes);

std::string encode_png(const Image& image);
void write_png(const fs::path& path, const Image& image);

}  // namespace dither
