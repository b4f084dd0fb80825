// What libdither_parquet.so offers. It is a library of its own, so that only those who read Parquet
// need Apache Arrow, or wait for it to load.
#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

namespace dither {

class ParquetRows {
 public:
  // Nothing if the file has no column of labels. A null is -1.
  using Label = std::variant<std::monostate, std::int64_t, std::string_view>;

  virtual ~ParquetRows() = default;
  // Before the first row. `hub_metadata` is Hugging Face's JSON; either may be empty.
  virtual void begin(std::string_view label_column, std::string_view hub_metadata) = 0;
  // A null image or path is empty.
  virtual void add(std::string_view image, std::string_view path, const Label& label) = 0;
};

}  // namespace dither

// Reads a page at a time, and throws a std::exception if the file is damaged or has no images.
extern "C" void dither_read_parquet(const char* file, dither::ParquetRows& rows);
