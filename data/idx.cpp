// IDX, as in MNIST: 0, 0, a type code, the rank, big-endian 32-bit dimensions, then the values.
#include <zlib.h>

#include <algorithm>

#include "data/dataset.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

constexpr std::uint8_t kUnsignedBytes = 0x08;

struct IdxArray {
  std::vector<Index> dimensions;
  std::vector<std::uint8_t> values;
};

IdxArray read_idx(const fs::path& path, int rank) {
  // zlib reads plain files as they are.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  require(file != nullptr, "cannot open {}", path.string());
  // Grows with what is really there, whatever the header claims.
  const auto read = [&](double count) {
    std::vector<std::uint8_t> bytes;
    while (static_cast<double>(bytes.size()) < count) {
      const auto piece =
          static_cast<int>(std::min(count - static_cast<double>(bytes.size()), double{1 << 20}));
      bytes.resize(bytes.size() + piece);
      require(gzread(file.get(), &bytes[bytes.size() - piece], piece) == piece,
              "{} is cut short or damaged", path.string());
    }
    return bytes;
  };

  require(
      read(4) == std::vector<std::uint8_t>{0, 0, kUnsignedBytes, static_cast<std::uint8_t>(rank)},
      "{} is not an IDX file of bytes in {} dimensions", path.string(), rank);
  IdxArray array;
  double count = 1;
  for (int axis = 0; axis < rank; ++axis) {
    Index dimension = 0;
    for (const std::uint8_t byte : read(4)) dimension = dimension << 8 | byte;
    array.dimensions.push_back(dimension);
    count *= static_cast<double>(dimension);
  }
  require(count > 0, "{} is empty", path.string());
  array.values = read(count);
  // Only a read at the end makes zlib compare its checksum.
  std::uint8_t extra = 0;
  require(gzread(file.get(), &extra, 1) == 0, "{} is damaged, or longer than its header says",
          path.string());
  return array;
}

fs::path labels_beside(const fs::path& images) {
  std::string name = (images.extension() == ".gz" ? images.stem() : images.filename()).string();
  name.replace(name.rfind("images"), 6, "labels").replace(name.rfind("idx3"), 4, "idx1");
  const fs::path plain = images.parent_path() / name;
  for (const fs::path& labels : {plain, fs::path(plain.string() + ".gz")}) {
    if (fs::is_regular_file(labels)) return labels;
  }
  fail("{} has no {} beside it", images.string(), name);
}

class IdxDataset final : public Dataset {
 public:
  explicit IdxDataset(const fs::path& images) : path_(images), images_(read_idx(images, 3)) {
    const IdxArray labels = read_idx(labels_beside(images), 1);
    require(labels.dimensions[0] == images_.dimensions[0], "{} has {} images, but {} labels",
            images.string(), images_.dimensions[0], labels.dimensions[0]);
    labels_.assign(labels.values.begin(), labels.values.end());
  }

  Image read(Index i) const override {
    Image image(images_.dimensions[2], images_.dimensions[1]);
    const Index area = image.width * image.height;
    for (Index j = 0; j < area; ++j)
      std::fill_n(&image.pixels[3 * j], 3, images_.values[i * area + j]);
    return image;
  }
  std::string name(Index i) const override {
    return fmt::format("{}, image {}", path_.string(), i);
  }

 private:
  fs::path path_;
  IdxArray images_;
};

}  // namespace

bool is_idx_images(const fs::path& file) {
  const std::string name = file.filename().string();
  const bool named = name.find("images-idx3") != std::string::npos ||
                     name.find("images.idx3") != std::string::npos;
  return named && !name.starts_with('.') && fs::is_regular_file(file);
}

std::unique_ptr<Dataset> open_idx(const fs::path& images) {
  return std::make_unique<IdxDataset>(images);
}

}  // namespace dither
