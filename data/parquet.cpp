// Parquet shards, as Hugging Face has them: a column of images' files, and one of labels.

#include <nlohmann/json.hpp>

#include "data/arrow/reader.h"
#include "data/scan.h"
#include "kernels/core/module.h"

namespace dither {
namespace {

decltype(&dither_read_parquet) load_reader(const fs::path& file) {
  return reinterpret_cast<decltype(&dither_read_parquet)>(load_function(
      "libdither_parquet.so", "dither_read_parquet",
      fmt::format("{} is a Parquet file, and this build has no Apache Arrow to read it with. "
                  "tools/setup.sh installs that; a pack from a build that has it works here too",
                  file.string())));
}

// None unless the metadata has them.
std::vector<std::string> class_names(std::string_view hub_metadata, const std::string& column) {
  try {
    return nlohmann::json::parse(hub_metadata).at("info").at("features").at(column).at("names");
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

class ParquetScanner final : public ParquetRows {
 public:
  explicit ParquetScanner(const TakeImage& take) : take_(take) {}

  void read(const fs::path& file) {
    file_ = file;
    row_ = 0;
    try {
      load_reader(file)(file.c_str(), *this);
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      fail("cannot read {}: {}", file_, error.what());
    }
  }

  Scan finish() {
    require(!images_.empty(), "{} holds no images", file_);
    return {{"Parquet shards"}, {std::move(images_), labels_.finish(std::move(names_))}};
  }

 private:
  void begin(std::string_view label_column, std::string_view hub_metadata) override {
    std::vector<std::string> names = class_names(hub_metadata, std::string(label_column));
    require(names_.empty() || names.empty() || names == names_,
            "{} has another list of classes than the shards before it", file_);
    if (names_.empty()) names_ = std::move(names);
  }

  void add(std::string_view image, std::string_view path, const Label& label) override {
    std::string name = fmt::format("{}, row {}", file_, row_++);
    if (!path.empty()) name += fmt::format(" ({})", path);
    if (const auto* number = std::get_if<std::int64_t>(&label)) {
      require(names_.empty() || *number < std::ssize(names_),
              "{} has the label {}, and the file lists {} classes", name, *number, names_.size());
      labels_.add_number(*number, name);
    } else if (const auto* text = std::get_if<std::string_view>(&label)) {
      labels_.add_text(*text, name);
    } else {
      labels_.add_name("", name);
    }
    images_.push_back(take_(std::move(name), std::string(image)));
  }

  const TakeImage& take_;
  std::string file_;
  Index row_ = 0;
  std::vector<Index> images_;
  LabelCollector labels_;
  std::vector<std::string> names_;
};

}  // namespace

Scan scan_parquet(const std::vector<fs::path>& files, const TakeImage& take) {
  ParquetScanner scanner(take);
  for (const fs::path& file : files) scanner.read(file);
  return scanner.finish();
}

}  // namespace dither
