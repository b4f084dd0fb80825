#include "data/image.h"

#include <libexif/exif-data.h>
#include <stb_image.h>
#include <stb_image_write.h>
#include <turbojpeg.h>
#include <webp/decode.h>

#include <algorithm>
#include <climits>

#include "kernels/core/error.h"

namespace dither {
namespace {

const std::uint8_t* raw(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

bool is_jpeg(std::string_view bytes) { return bytes.starts_with("\xFF\xD8\xFF"); }
bool is_webp(std::string_view bytes) {
  return bytes.size() >= 12 && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WEBP";
}

Image blank(Index width, Index height) {
  require(width > 0 && height > 0 && width * height <= kMaxPixels,
          "{} by {} pixels is outside the limit of {}", width, height, kMaxPixels);
  return {width, height};
}

// From 1 to 8; 1 is upright.
int exif_orientation(std::string_view jpeg) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(raw(jpeg), jpeg.size()), exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
}

Image turn_upright(Image stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool mirror_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool mirror_y =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image upright = transposed ? Image(stored.height, stored.width) : stored;
  for (Index y = 0; y < stored.height; ++y) {
    for (Index x = 0; x < stored.width; ++x) {
      const Index across = mirror_x ? stored.width - 1 - x : x;
      const Index down = mirror_y ? stored.height - 1 - y : y;
      std::copy_n(stored.at(x, y), 3,
                  transposed ? upright.at(down, across) : upright.at(across, down));
    }
  }
  return upright;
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
  check(tjDecompressHeader3(decoder.get(), raw(bytes), bytes.size(), &width, &height, &subsampling,
                            &colours));
  Image image = blank(width, height);
  const auto decompress = [&](std::uint8_t* target, int format) {
    check(tjDecompress2(decoder.get(), raw(bytes), bytes.size(), target, width, 0, height, format,
                        0));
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
  return turn_upright(std::move(image), exif_orientation(bytes));
}

Image decode_webp(std::string_view bytes) {
  int width = 0;
  int height = 0;
  require(WebPGetInfo(raw(bytes), bytes.size(), &width, &height) != 0, "damaged WebP header");
  Image image = blank(width, height);
  require(WebPDecodeRGBInto(raw(bytes), bytes.size(), image.pixels.data(), image.pixels.size(),
                            3 * width) != nullptr,
          "damaged or animated WebP");
  return image;
}

Image decode_with_stb(std::string_view bytes) {
  const auto size = static_cast<int>(bytes.size());
  int width = 0;
  int height = 0;
  int channels = 0;
  require(stbi_info_from_memory(raw(bytes), size, &width, &height, &channels) != 0,
          "damaged header");
  Image image = blank(width, height);
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(raw(bytes), size, &width, &height, &channels, 3), stbi_image_free);
  require(pixels != nullptr, "damaged or cut short");
  std::copy_n(pixels.get(), image.pixels.size(), image.pixels.data());
  return image;
}

}  // namespace

bool looks_like_image(std::string_view start) {
  const bool is_bmp = start.size() >= 10 && start.starts_with("BM") &&
                      start.substr(6, 4) == std::string_view("\0\0\0\0", 4);
  return is_jpeg(start) || is_webp(start) || is_bmp || start.starts_with("\x89PNG") ||
         start.starts_with("GIF8");
}

Image decode_image(std::string_view bytes) {
  require(looks_like_image(bytes), "not a JPEG, PNG, WebP, BMP or GIF image");
  require(bytes.size() <= INT_MAX, "larger than 2 GiB");
  if (is_jpeg(bytes)) return decode_jpeg(bytes);
  return is_webp(bytes) ? decode_webp(bytes) : decode_with_stb(bytes);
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

}  // namespace dither
