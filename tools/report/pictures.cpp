#include "tools/report/pictures.h"

#include <algorithm>

#include "data/image.h"
#include "tools/report/markup.h"

namespace dither::report {
namespace {

constexpr Index kLongestSide = 1024;

// Each pixel is the mean of a square.
Image shrunk(const Image& image, Index factor) {
  Image small(std::max<Index>(image.width / factor, 1), std::max<Index>(image.height / factor, 1));
  const Index across = std::min(factor, image.width), down = std::min(factor, image.height);
  for (Index y = 0; y < small.height; ++y) {
    for (Index value = 0; value < 3 * small.width; ++value) {
      Index sum = across * down / 2;
      for (Index i = 0; i < across * down; ++i)
        sum += image.at(value / 3 * factor + i % across, y * factor + i / across)[value % 3];
      small.at(0, y)[value] = static_cast<std::uint8_t>(sum / (across * down));
    }
  }
  return small;
}

}  // namespace

std::string picture_url(const fs::path& path) {
  const Image image = decode_image(read_file(path));
  const Index factor = ceil_div(std::max(image.width, image.height), kLongestSide);
  return "data:image/jpeg;base64," + base64(encode_jpeg(shrunk(image, factor), 90));
}

}  // namespace dither::report
