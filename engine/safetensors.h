// The safetensors format: a JSON header's length in 8 bytes, the header, then the tensors' bytes.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/files.h"
#include "kernels/core/error.h"
#include "kernels/core/view.h"

namespace dither {

using Dimensions = std::vector<Index>;
using Metadata = std::map<std::string, std::string>;

// The fault lies in a file's content, and not in reaching it.
struct Damage : Error {
  using Error::Error;
};

template <class... Args>
void require_intact(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) throw Damage(fmt::format(message, std::forward<Args>(args)...));
}

class SafetensorsFile {
 public:
  // Reads the header. Throws Damage unless its tensors fill the rest of the file exactly.
  explicit SafetensorsFile(const fs::path& path);

  const fs::path& path() const { return file_.path(); }
  const Metadata& metadata() const { return metadata_; }
  std::vector<std::string> names() const;
  bool contains(const std::string& name) const { return entries_.contains(name); }
  const std::string& dtype(const std::string& name) const { return entry(name).dtype; }
  const Dimensions& dimensions(const std::string& name) const { return entry(name).dimensions; }
  // Where its bytes lie in the file, for a tensor that is read in pieces.
  Index start(const std::string& name) const { return entry(name).start; }
  Index bytes(const std::string& name) const { return entry(name).bytes; }

  // Throws unless the tensor is there, holds T and has these dimensions.
  template <class T>
  std::vector<T> read(const std::string& name, const Dimensions& dimensions) const {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, std::uint8_t> ||
                  std::is_same_v<T, std::int32_t> || std::is_same_v<T, std::int64_t>);
    constexpr DType kWhole = sizeof(T) == 1 ? DType::u8 : sizeof(T) == 4 ? DType::i32 : DType::i64;
    const DType dtype = std::is_same_v<T, float> ? DType::f32 : kWhole;
    const Entry& found = expect(name, dtype, dimensions);
    std::vector<T> values(found.bytes / sizeof(T));
    file_.read_at(found.start, values.data(), found.bytes);
    return values;
  }

 private:
  struct Entry {
    std::string dtype;
    Dimensions dimensions;
    Index start, bytes;
  };
  void require_no_gaps(Index first, Index end) const;
  const Entry& entry(const std::string& name) const;
  const Entry& expect(const std::string& name, DType dtype, const Dimensions& dimensions) const;

  File file_;
  Metadata metadata_;
  std::map<std::string, Entry> entries_;
};

// Of our own files, in their metadata.
constexpr const char* kKindKey = "dither.kind";
constexpr const char* kVersionKey = "dither.version";
// Throws if the file names another version of its format.
void require_version(const SafetensorsFile& file, const std::string& current);

struct TensorHeading {
  std::string name;
  DType dtype;
  Dimensions dimensions;
};

// All that comes before these tensors' bytes, padded to a multiple of `alignment`.
std::string safetensors_header(const std::vector<TensorHeading>& tensors, const Metadata& metadata,
                               Index alignment = 8);

// Writes F32 tensors.
class SafetensorsWriter {
 public:
  using Source = std::function<std::vector<float>()>;

  void add(std::string name, Dimensions dimensions, Source source);
  void add(std::string name, Dimensions dimensions, std::vector<float> values);
  // The file appears whole, or not at all.
  void write(const fs::path& path, const Metadata& metadata = {}) const;
  // For metadata that follows from the values: `settle` is called after the last source, and may
  // change any text but for its length.
  void write(File& file, Metadata metadata, const std::function<void(Metadata&)>& settle) const;

 private:
  std::vector<TensorHeading> tensors_;
  std::vector<Source> sources_;
};

}  // namespace dither
