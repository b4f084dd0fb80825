#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/files.h"
#include "kernels/core/portable.h"

namespace dither {

// The largest image that is read or written.
constexpr Index kMaxPixels = Index{1} << 28;
constexpr Index kMaxImageBytes = Index{1} << 30;

struct ImageSize {
  std::int32_t width = 0, height = 0;
  bool operator==(const ImageSize&) const = default;
  bool operator<(const ImageSize& other) const {
    return std::pair(width, height) < std::pair(other.width, other.height);
  }
};

// Rows of RGB bytes.
struct Image {
  Image(Index columns, Index rows) : width(columns), height(rows), pixels(3 * columns * rows) {}

  std::uint8_t* at(Index x, Index y) { return &pixels[3 * (y * width + x)]; }
  const std::uint8_t* at(Index x, Index y) const { return &pixels[3 * (y * width + x)]; }
  ImageSize size() const {
    return {static_cast<std::int32_t>(width), static_cast<std::int32_t>(height)};
  }

  // Of a grid of squares with this side, which count row by row.
  void set_tile(Index number, Index side, const std::uint8_t* tile);

  Index width, height;
  std::vector<std::uint8_t> pixels;
};

constexpr std::size_t kSignatureBytes = 12;
// Whether a file that starts with these bytes is JPEG, PNG, WebP, BMP or GIF.
bool looks_like_image(std::string_view start);

// For readers, before they take a whole file into memory.
void require_image_fits(Index file_bytes);

// The formats that are turned as their EXIF data says.
enum class Turning { all, jpeg };

// Goes by the content. Alpha is dropped.
Image decode_image(std::string_view bytes, Turning turning = Turning::all);

// Grey or RGB values as they are, behind a short header: a binary PGM or PPM file.
std::string encode_pnm(Index width, Index height, std::span<const std::uint8_t> values);
// With colour at full resolution.
std::string encode_jpeg(const Image& image, int quality);
std::string encode_png(const Image& image);
void write_png(const fs::path& path, const Image& image);

// Writes [3, height, width].
void to_planes(const Image& image, std::uint8_t* planes);

inline const std::uint8_t* as_bytes(std::string_view text) {
  return reinterpret_cast<const std::uint8_t*>(text.data());
}

}  // namespace dither
