#include "data/image.h"

#include <stb_image.h>
#include <stb_image_write.h>
#include <turbojpeg.h>
#include <webp/decode.h>

#include <algorithm>
#include <cstdio>

#include "data/orientation.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

bool is_jpeg(std::string_view bytes) { return bytes.starts_with("\xFF\xD8\xFF"); }
bool is_png(std::string_view bytes) { return bytes.starts_with("\x89PNG"); }
bool is_webp(std::string_view bytes) {
  return bytes.size() >= 12 && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WEBP";
}

Image blank(Index width, Index height) {
  require(width > 0 && height > 0 && width * height <= kMaxPixels,
          "{} by {} pixels is outside the limit of {}", width, height, kMaxPixels);
  return {width, height};
}

Image decode_jpeg(std::string_view bytes) {
  const std::unique_ptr<void, int (*)(tjhandle)> decoder(tjInitDecompress(), tjDestroy);
  // Most warnings leave the pixels right, but a file that ends early leaves them grey. Only the
  // first warning is reported, so the end marker is looked for after the last scan.
  const auto check = [&](int status) {
    if (status == 0) return;
    require(tjGetErrorCode(decoder.get()) == TJERR_WARNING, "{}", tjGetErrorStr2(decoder.get()));
    require(bytes.find("\xFF\xD9", bytes.rfind("\xFF\xDA")) != std::string_view::npos, "cut short");
  };
  int width = 0;
  int height = 0;
  int subsampling = 0;
  int colours = 0;
  check(tjDecompressHeader3(decoder.get(), as_bytes(bytes), bytes.size(), &width, &height,
                            &subsampling, &colours));
  Image image = blank(width, height);
  const auto decompress = [&](std::uint8_t* target, int format) {
    check(tjDecompress2(decoder.get(), as_bytes(bytes), bytes.size(), target, width, 0, height,
                        format, TJFLAG_LIMITSCANS));
  };
  if (colours == TJCS_CMYK || colours == TJCS_YCCK) {
    // JPEG files hold inks inverted, so a channel is its ink's value times black's.
    std::vector<std::uint8_t> inks(4 * image.width * image.height);
    decompress(inks.data(), TJPF_CMYK);
    for (std::size_t i = 0; i < image.pixels.size(); ++i) {
      const std::uint8_t* pixel = &inks[i / 3 * 4];
      image.pixels[i] = (pixel[i % 3] * pixel[3] + 127) / 255;
    }
  } else {
    decompress(image.pixels.data(), TJPF_RGB);
  }
  return image;
}

Image decode_webp(std::string_view bytes) {
  int width = 0;
  int height = 0;
  require(WebPGetInfo(as_bytes(bytes), bytes.size(), &width, &height) != 0, "damaged WebP header");
  Image image = blank(width, height);
  require(WebPDecodeRGBInto(as_bytes(bytes), bytes.size(), image.pixels.data(), image.pixels.size(),
                            3 * width) != nullptr,
          "damaged or animated WebP");
  return image;
}

Image decode_with_stb(std::string_view bytes) {
  const auto size = static_cast<int>(bytes.size());
  int width = 0;
  int height = 0;
  int channels = 0;
  require(stbi_info_from_memory(as_bytes(bytes), size, &width, &height, &channels) != 0,
          "damaged header");
  Image image = blank(width, height);
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(as_bytes(bytes), size, &width, &height, &channels, 3), stbi_image_free);
  require(pixels != nullptr, "damaged or cut short");
  std::copy_n(pixels.get(), image.pixels.size(), image.pixels.data());
  return image;
}

std::string pnm_header(Index width, Index height, Index channels) {
  return fmt::format("P{}\n{} {}\n255\n", channels == 1 ? 5 : 6, width, height);
}

// Only as encode_pnm writes it. stb_image would take one that is cut short.
Image decode_pnm(std::string_view bytes) {
  int width = 0;
  int height = 0;
  std::sscanf(std::string(bytes.substr(2, 24)).c_str(), "%9d %9d", &width, &height);
  const Index channels = bytes[1] == '5' ? 1 : 3;
  const std::string header = pnm_header(width, height, channels);
  require(bytes.starts_with(header) &&
              std::ssize(bytes) - std::ssize(header) == channels * width * height,
          "damaged or cut short");
  Image image = blank(width, height);
  const std::uint8_t* values = as_bytes(bytes.substr(header.size()));
  if (channels == 3) {
    std::copy_n(values, image.pixels.size(), image.pixels.data());
  } else {
    for (Index i = 0; i < image.width * image.height; ++i)
      std::fill_n(&image.pixels[3 * i], 3, values[i]);
  }
  return image;
}

}  // namespace

void Image::set_tile(Index number, Index side, const std::uint8_t* tile) {
  const Index columns = width / side;
  for (Index y = 0; y < side; ++y)
    std::copy_n(tile + 3 * y * side, 3 * side,
                at(number % columns * side, number / columns * side + y));
}

bool looks_like_image(std::string_view start) {
  const bool is_bmp = start.size() >= 10 && start.starts_with("BM") &&
                      start.substr(6, 4) == std::string_view("\0\0\0\0", 4);
  return is_jpeg(start) || is_webp(start) || is_bmp || is_png(start) || start.starts_with("GIF8");
}

void require_image_fits(Index file_bytes) {
  require(file_bytes <= kMaxImageBytes, "{} bytes is outside the limit of {}", file_bytes,
          kMaxImageBytes);
}

Image decode_image(std::string_view bytes, Turning turning) {
  if (bytes.starts_with("P5\n") || bytes.starts_with("P6\n")) return decode_pnm(bytes);
  require(looks_like_image(bytes), "not a JPEG, PNG, WebP, BMP or GIF image");
  require_image_fits(std::ssize(bytes));
  if (is_jpeg(bytes)) return turn_upright(decode_jpeg(bytes), jpeg_orientation(bytes));
  Image image = is_webp(bytes) ? decode_webp(bytes) : decode_with_stb(bytes);
  if (turning == Turning::jpeg) return image;
  const int orientation = is_webp(bytes)  ? webp_orientation(bytes)
                          : is_png(bytes) ? png_orientation(bytes)
                                          : 1;
  return turn_upright(std::move(image), orientation);
}

std::string encode_pnm(Index width, Index height, std::span<const std::uint8_t> values) {
  return pnm_header(width, height, std::ssize(values) / (width * height))
      .append(reinterpret_cast<const char*>(values.data()), values.size());
}

std::string encode_jpeg(const Image& image, int quality) {
  const std::unique_ptr<void, int (*)(tjhandle)> encoder(tjInitCompress(), tjDestroy);
  const auto width = static_cast<int>(image.width);
  const auto height = static_cast<int>(image.height);
  unsigned long size = tjBufSize(width, height, TJSAMP_444);
  std::vector<std::uint8_t> room(size);
  std::uint8_t* start = room.data();
  if (tjCompress2(encoder.get(), image.pixels.data(), width, 0, height, TJPF_RGB, &start, &size,
                  TJSAMP_444, quality, TJFLAG_NOREALLOC | TJFLAG_ACCURATEDCT) != 0) {
    fail("cannot encode a JPEG: {}", tjGetErrorStr2(encoder.get()));
  }
  return {start, start + size};
}

std::string encode_png(const Image& image) {
  std::string png;
  const auto append = [](void* text, void* data, int size) {
    static_cast<std::string*>(text)->append(static_cast<char*>(data), size);
  };
  require(stbi_write_png_to_func(append, &png, static_cast<int>(image.width),
                                 static_cast<int>(image.height), 3, image.pixels.data(), 0) != 0,
          "cannot encode a PNG of {} by {}", image.width, image.height);
  return png;
}

void write_png(const fs::path& path, const Image& image) { write_file(path, encode_png(image)); }

void to_planes(const Image& image, std::uint8_t* planes) {
  const Index area = image.width * image.height;
  const std::uint8_t* pixels = image.pixels.data();
#pragma omp simd
  for (Index i = 0; i < area; ++i) {
    planes[i] = pixels[3 * i];
    planes[area + i] = pixels[3 * i + 1];
    planes[2 * area + i] = pixels[3 * i + 2];
  }
}

}  // namespace dither
