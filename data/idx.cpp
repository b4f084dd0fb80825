#include "data/idx.h"

#include <zlib.h>

#include <algorithm>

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
    const IdxArray numbers = read_idx(labels_beside(images), 1);
    require(numbers.dimensions[0] == images_.dimensions[0], "{} has {} images, but {} labels",
            images.string(), images_.dimensions[0], numbers.dimensions[0]);
    LabelCollector collector;
    for (const std::uint8_t number : numbers.values) collector.add_number(number, path_.native());
    labels = collector.finish();
  }

  std::string file(Index i) const override {
    const Index area = images_.dimensions[2] * images_.dimensions[1];
    return encode_pnm(images_.dimensions[2], images_.dimensions[1],
                      std::span(images_.values).subspan(i * area, area));
  }
  std::string name(Index i) const override {
    return fmt::format("{}, image {}", path_.string(), i);
  }

 private:
  fs::path path_;
  IdxArray images_;
};

bool is_idx_images(const fs::path& file) {
  const std::string name = file.filename().string();
  const bool named = name.find("images-idx3") != std::string::npos ||
                     name.find("images.idx3") != std::string::npos;
  return named && !name.starts_with('.') && fs::is_regular_file(file);
}

// Those with `word` in their names. A file and its gzipped twin count once.
std::vector<fs::path> images_named(const fs::path& folder, std::string_view word) {
  std::map<std::string, fs::path> by_name;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (!is_idx_images(file)) continue;
    const std::string name = (file.extension() == ".gz" ? file.stem() : file.filename()).string();
    if (name.find(word) != std::string::npos) by_name[name] = file;
  }
  std::vector<fs::path> files;
  files.reserve(by_name.size());
  for (const auto& item : by_name) files.push_back(item.second);
  return files;
}

}  // namespace

bool holds_idx_images(const fs::path& path) {
  return fs::is_directory(path) ? !images_named(path, "").empty() : is_idx_images(path);
}

Data open_idx(const fs::path& path) {
  if (!fs::is_directory(path)) return {{"IDX files"}, std::make_unique<IdxDataset>(path)};
  std::vector<fs::path> training = images_named(path, "train");
  if (training.empty()) training = images_named(path, "");
  require(training.size() == 1, "{} holds several IDX files of images; name the one to train on",
          path.string());
  Data data = open_idx(training[0]);
  for (const char* word : {"val", "t10k", "test"}) {
    const std::vector<fs::path> held_out = images_named(path, word);
    if (held_out.size() != 1 || held_out == training) continue;
    data.validation_problem =
        problem_of([&] { data.validation = std::make_unique<IdxDataset>(held_out[0]); });
    break;
  }
  return data;
}

}  // namespace dither
