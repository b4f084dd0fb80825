#include "engine/safetensors.h"

#include <fmt/ranges.h>

#include <bit>
#include <nlohmann/json.hpp>

#include "kernels/core/check.h"
#include "kernels/core/error.h"

namespace dither {
namespace {

static_assert(std::endian::native == std::endian::little);

using Json = nlohmann::json;
constexpr const char* kMetadata = "__metadata__";
constexpr Index kLengthBytes = 8;
constexpr Index kMaxHeaderBytes = 100'000'000;  // the format's own limit

// In floating point, so that no dimensions can overflow it.
double byte_count(DType dtype, const Dimensions& dimensions) {
  auto bytes = static_cast<double>(size_of(dtype));
  for (const Index dimension : dimensions) bytes *= static_cast<double>(dimension);
  return bytes;
}

}  // namespace

SafetensorsFile::SafetensorsFile(const fs::path& path) : file_(path, "rb") {
  Index length = 0;
  file_.read_at(0, &length, kLengthBytes);
  require(length > 0 && length <= kMaxHeaderBytes, "{} is not a safetensors file", path.string());
  const Index data_bytes = static_cast<Index>(fs::file_size(path)) - kLengthBytes - length;
  require(data_bytes >= 0, "{} is cut short", path.string());
  std::string text(length, ' ');
  file_.read_at(kLengthBytes, text.data(), length);

  try {
    const Json header = Json::parse(text);
    for (const auto& [name, item] : header.get_ref<const Json::object_t&>()) {
      if (name == kMetadata) {
        if (!item.is_null()) item.get_to(metadata_);
        continue;
      }
      const auto [begin, end] = item.at("data_offsets").get<std::pair<Index, Index>>();
      require(0 <= begin && begin <= end && end <= data_bytes,
              "{} is cut short or damaged: {} lies outside it", path.string(), name);
      entries_[name] = {item.at("dtype").get<std::string>(), item.at("shape").get<Dimensions>(),
                        kLengthBytes + length + begin, end - begin};
    }
  } catch (const Json::exception& error) {
    fail("{} has a damaged header: {}", path.string(), error.what());
  }
}

std::vector<std::string> SafetensorsFile::names() const {
  std::vector<std::string> all;
  all.reserve(entries_.size());
  for (const auto& item : entries_) all.push_back(item.first);
  return all;
}

const SafetensorsFile::Entry& SafetensorsFile::entry(const std::string& name) const {
  const auto found = entries_.find(name);
  require(found != entries_.end(), "{} has no tensor {}", path().string(), name);
  return found->second;
}

const SafetensorsFile::Entry& SafetensorsFile::expect(const std::string& name, DType dtype,
                                                      const Dimensions& dimensions) const {
  const Entry& found = entry(name);
  require(found.dtype == to_string(dtype) && found.dimensions == dimensions,
          "{}: {} should be {} {}, but is {} {}", path().string(), name, to_string(dtype),
          dimensions, found.dtype, found.dimensions);
  require(byte_count(dtype, dimensions) == static_cast<double>(found.bytes),
          "{}: the size of {} does not match its shape", path().string(), name);
  return found;
}

void SafetensorsWriter::add(std::string name, Dimensions dimensions, Source source) {
  entries_.push_back({std::move(name), std::move(dimensions), std::move(source)});
}

void SafetensorsWriter::add(std::string name, Dimensions dimensions, std::vector<float> values) {
  add(std::move(name), std::move(dimensions), [kept = std::move(values)] { return kept; });
}

void SafetensorsWriter::write(const fs::path& path, const Metadata& metadata) const {
  Json header = Json::object();
  if (!metadata.empty()) header[kMetadata] = metadata;
  Index end = 0;
  for (const Entry& entry : entries_) {
    const Index begin = end;
    end += static_cast<Index>(byte_count(DType::f32, entry.dimensions));
    header[entry.name] = {
        {"dtype", "F32"}, {"shape", entry.dimensions}, {"data_offsets", {begin, end}}};
  }
  std::string text = header.dump();
  const Index length = round_up(std::ssize(text), 8);
  text.resize(length, ' ');

  AtomicFile file(path);
  file.write(&length, kLengthBytes);
  file.write(text);
  for (const Entry& entry : entries_) {
    const std::vector<float> values = entry.source();
    const std::size_t bytes = values.size() * sizeof(float);
    require(static_cast<double>(bytes) == byte_count(DType::f32, entry.dimensions),
            "{} has {} values for shape {}", entry.name, values.size(), entry.dimensions);
    file.write(values.data(), bytes);
  }
  file.commit();
}

}  // namespace dither
