#include <turbojpeg.h>
#include <webp/encode.h>
#include <zlib.h>

#include "data/crop.h"
#include "test/support/catch.h"
#include "test/support/scratch.h"

namespace dither::test {
namespace {

std::string jpeg_of(const std::vector<std::uint8_t>& pixels, int width, int height, int format) {
  const std::unique_ptr<void, int (*)(tjhandle)> encoder(tjInitCompress(), tjDestroy);
  std::string bytes(tjBufSize(width, height, TJSAMP_444) * 2, '\0');
  auto* start = reinterpret_cast<unsigned char*>(bytes.data());
  unsigned long size = bytes.size();
  const int sampling = format == TJPF_GRAY ? TJSAMP_GRAY : TJSAMP_444;
  REQUIRE(tjCompress2(encoder.get(), pixels.data(), width, 0, height, format, &start, &size,
                      sampling, 100, TJFLAG_NOREALLOC) == 0);
  return bytes.substr(0, size);
}

std::string webp_of(const Image& image) {
  const auto width = static_cast<int>(image.width);
  std::uint8_t* bytes = nullptr;
  const std::size_t size = WebPEncodeLosslessRGB(image.pixels.data(), width,
                                                 static_cast<int>(image.height), 3 * width, &bytes);
  std::string file(bytes, bytes + size);
  WebPFree(bytes);
  return file;
}

TEST_CASE("the crop equals Pillow's, byte for byte", "[host]") {
  struct Case {
    Index width, height, size;
    unsigned long checksum;  // of what Pillow 13.0 gives
  };
  const Case c = GENERATE(Case{32, 32, 32, 0xFCF9414A}, Case{45, 32, 32, 0x9619693D},
                          Case{50, 37, 32, 0xC3EDD28B}, Case{131, 203, 28, 0xFC6B5D1C},
                          Case{20, 13, 48, 0xEA88AB4C}, Case{500, 375, 64, 0xB149E03F},
                          Case{1, 40, 8, 0x78719EB7});
  CAPTURE(c.width, c.height);
  const Image image = centre_crop(pattern(c.width, c.height), c.size);
  CHECK(crc32(0, image.pixels.data(), image.pixels.size()) == c.checksum);
}

TEST_CASE("lossless formats come back as they were", "[host]") {
  const Image image = pattern(19, 7);
  const Scratch scratch;
  write_png(scratch / "image", image);
  CHECK(decode_image(read_file(scratch / "image")).pixels == image.pixels);

  CHECK(decode_image(webp_of(image)).pixels == image.pixels);
  CHECK(decode_image(encode_pnm(19, 7, image.pixels)).pixels == image.pixels);
}

TEST_CASE("RGB, grey and CMYK JPEGs become RGB", "[host]") {
  const auto check = [](const std::vector<std::uint8_t>& stored, int format, std::vector<int> rgb) {
    const Image image = decode_image(jpeg_of(stored, 1, 1, format));
    for (int c = 0; c < 3; ++c) CHECK(std::abs(image.pixels[c] - rgb[c]) <= 1);
  };
  check({200, 100, 50}, TJPF_RGB, {200, 100, 50});
  check({77}, TJPF_GRAY, {77, 77, 77});
  check({200, 100, 50, 102}, TJPF_CMYK, {80, 40, 20});
}

TEST_CASE("a JPEG is turned as its EXIF data says", "[host]") {
  // Where Pillow puts the corners, for each orientation.
  const std::vector<std::vector<int>> upright{{0, 1, 2, 3}, {1, 0, 3, 2}, {3, 2, 1, 0},
                                              {2, 3, 0, 1}, {0, 2, 1, 3}, {2, 0, 3, 1},
                                              {3, 1, 2, 0}, {1, 3, 0, 2}};
  const int orientation = GENERATE(range(1, 9));
  std::string exif(
      "\xFF\xE1\0\x22"
      "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0?\0\0\0\0\0\0",
      36);
  exif[exif.find('?')] = static_cast<char>(orientation);
  const Image image =
      decode_image(jpeg_of({25, 0, 75, 125, 0, 175}, 3, 2, TJPF_GRAY).insert(2, exif));

  CHECK(image.width == (orientation < 5 ? 3 : 2));
  const auto corner = [&](Index x, Index y) {
    return *image.at(x * (image.width - 1), y * (image.height - 1)) / 50;
  };
  CHECK(std::vector{corner(0, 0), corner(1, 0), corner(0, 1), corner(1, 1)} ==
        upright[orientation - 1]);
}

TEST_CASE("PNG and WebP files are turned too, unless only JPEGs are to be", "[host]") {
  const std::string tiff("MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0", 26);
  const Image image = pattern(3, 2);
  // stb_image does not look at checksums.
  const std::string png = encode_png(image).insert(33, std::string("\0\0\0\x1A"
                                                                   "eXIf",
                                                                   8) +
                                                           tiff + "....");
  const std::string chunks = std::string("WEBPVP8X\x0A\0\0\0\x08\0\0\0\x02\0\0\x01\0\0", 22) +
                             webp_of(image).substr(12) + std::string("EXIF\x1A\0\0\0", 8) + tiff;
  const std::string webp = "RIFF" + std::string{static_cast<char>(chunks.size()), 0, 0, 0} + chunks;
  for (const std::string& file : {png, webp}) {
    const Image turned = decode_image(file);
    REQUIRE(turned.size() == ImageSize{2, 3});
    CHECK(*turned.at(0, 0) == *image.at(0, 1));
    CHECK(decode_image(file, Turning::jpeg).pixels == image.pixels);
  }
}

TEST_CASE("an image past the limit is refused by its header", "[host]") {
  std::string jpeg = jpeg_of({0}, 1, 1, TJPF_GRAY);
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "NNNN");
  CHECK(error_of([&] { decode_image(jpeg); }).starts_with("20046 by 20046 pixels is outside"));
  const std::string png = encode_png(pattern(1, 1)).replace(16, 8, std::string("\0\0AA\0\0AA", 8));
  CHECK(error_of([&] { decode_image(png); }).starts_with("16705 by 16705 pixels is outside"));
}

TEST_CASE("an image that is cut short is an error, not grey pixels", "[host]") {
  const Image image = pattern(64, 64);
  const Scratch scratch;
  write_png(scratch / "image", image);
  std::string padded = jpeg_of(image.pixels, 64, 64, TJPF_RGB);
  padded.insert(padded.find("\xFF\xDA"), "xx");  // a harmless warning, which must not hide the end
  CHECK(decode_image(padded).width == 64);
  for (const std::string& whole :
       {jpeg_of(image.pixels, 64, 64, TJPF_RGB), padded, read_file(scratch / "image"),
        encode_pnm(64, 64, image.pixels)}) {
    for (const std::size_t kept : {0UL, 9UL, 100UL, whole.size() / 2}) {
      CAPTURE(whole.size(), kept);
      CHECK(!error_of([&] { decode_image(whole.substr(0, kept)); }).empty());
    }
  }
}

}  // namespace
}  // namespace dither::test
