#include "engine/safetensors.h"

#include <fmt/ranges.h>

#include <algorithm>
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

// Stops at the first thing that no header has, before a tree of gigabytes is built from it.
class HeaderLimits final : public Json::json_sax_t {
 public:
  std::string problem;

  bool null() override { return count(); }
  bool boolean(bool) override { return count(); }
  bool number_integer(number_integer_t) override { return count(); }
  bool number_unsigned(number_unsigned_t) override { return count(); }
  bool number_float(number_float_t, const string_t&) override { return count(); }
  bool string(string_t&) override { return count(); }
  bool binary(binary_t&) override { return count(); }
  bool key(string_t&) override { return true; }
  bool start_object(std::size_t) override { return descend(); }
  bool start_array(std::size_t) override { return descend(); }
  bool end_object() override { return depth_-- > 0; }
  bool end_array() override { return depth_-- > 0; }
  bool parse_error(std::size_t place, const std::string&, const Json::exception&) override {
    return refuse(fmt::format("it is not JSON from byte {} on", place));
  }

 private:
  static constexpr int kMostDepth = 8;
  static constexpr int kMostValues = 2'000'000;  // some 250,000 tensors

  bool refuse(std::string why) {
    problem = std::move(why);
    return false;
  }
  bool count() { return ++values_ <= kMostValues || refuse("it has too many values"); }
  bool descend() { return ++depth_ <= kMostDepth ? count() : refuse("it is nested too deeply"); }

  int depth_ = 0;
  int values_ = 0;
};

// 0 for a type that the format does not have.
int bits_of(const std::string& dtype) {
  static const std::map<std::string, int> bits{
      {"F4", 4},          {"F6_E2M3", 6}, {"F6_E3M2", 6}, {"BOOL", 8},    {"U8", 8},
      {"I8", 8},          {"F8_E5M2", 8}, {"F8_E4M3", 8}, {"F8_E8M0", 8}, {"F8_E4M3FNUZ", 8},
      {"F8_E5M2FNUZ", 8}, {"U16", 16},    {"I16", 16},    {"F16", 16},    {"BF16", 16},
      {"U32", 32},        {"I32", 32},    {"F32", 32},    {"U64", 64},    {"I64", 64},
      {"F64", 64},        {"C64", 64}};
  const auto found = bits.find(dtype);
  return found == bits.end() ? 0 : found->second;
}

// In floating point, so that no dimensions can overflow it.
double byte_count(const std::string& dtype, const Dimensions& dimensions) {
  double bytes = bits_of(dtype) / 8.0;
  for (const Index dimension : dimensions) bytes *= static_cast<double>(dimension);
  return bytes;
}

// The library would turn -1 and 2.5 into sizes without a word.
bool are_sizes(const Json& list) {
  return list.is_array() && std::all_of(list.begin(), list.end(), [](const Json& item) {
           return item.is_number_unsigned() && item.get<Index>() >= 0;
         });
}

std::string read_header(const File& file, Index size) {
  const std::string name = file.path().string();
  require_intact(size >= kLengthBytes, "{} is cut short", name);
  Index length = 0;
  file.read_at(0, &length, kLengthBytes);
  require_intact(length > 0 && length <= kMaxHeaderBytes, "{} is not a safetensors file", name);
  require_intact(length <= size - kLengthBytes, "{} is cut short", name);
  std::string text(length, ' ');
  file.read_at(kLengthBytes, text.data(), length);
  HeaderLimits limits;
  const bool sound = Json::sax_parse(text, &limits);
  require_intact(sound, "{} has a damaged header: {}", name, limits.problem);
  return text;
}

}  // namespace

SafetensorsFile::SafetensorsFile(const fs::path& path) : file_(file_or_nothing(path), "rb") {
  const std::string source = path.string();
  const auto size = static_cast<Index>(fs::file_size(path));
  const std::string text = read_header(file_, size);
  const Index first = kLengthBytes + std::ssize(text);
  try {
    const Json header = Json::parse(text);
    for (const auto& [name, item] : header.get_ref<const Json::object_t&>()) {
      if (name == kMetadata) {
        if (!item.is_null()) item.get_to(metadata_);
        continue;
      }
      const auto type = item.at("dtype").get<std::string>();
      const Json& shape = item.at("shape");
      const Json& offsets = item.at("data_offsets");
      require_intact(
          bits_of(type) > 0 && are_sizes(shape) && are_sizes(offsets) && offsets.size() == 2,
          "{} has a damaged header: {:.200} has no valid type, shape and offsets", source, name);
      const auto [begin, end] = offsets.get<std::pair<Index, Index>>();
      require_intact(begin <= end && end <= size - first,
                     "{} is cut short or damaged: {:.200} lies outside it", source, name);
      const Entry& added =
          entries_[name] = {type, shape.get<Dimensions>(), first + begin, end - begin};
      require_intact(byte_count(type, added.dimensions) == static_cast<double>(added.bytes),
                     "{}: the size of {:.200} does not match its shape", source, name);
    }
  } catch (const Json::exception& error) {
    throw Damage(fmt::format("{} has a damaged header: {}", source, error.what()));
  }
  require_no_gaps(first, size);
}

void SafetensorsFile::require_no_gaps(Index first, Index end) const {
  std::vector<std::pair<Index, Index>> ranges{{end, 0}};
  for (const auto& item : entries_) ranges.emplace_back(item.second.start, item.second.bytes);
  std::ranges::sort(ranges);
  for (const auto& [start, bytes] : ranges) {
    require_intact(start == first, "{} is damaged: {} at byte {}", path().string(),
                   start < first ? "two tensors overlap" : "there is no tensor",
                   std::min(start, first));
    first += bytes;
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
  return found;
}

void require_version(const SafetensorsFile& file, const std::string& current) {
  const auto named = file.metadata().find(kVersionKey);
  if (named == file.metadata().end()) return;
  require(named->second == current, "{} has format version {}, and this build reads version {}",
          file.path().string(), named->second, current);
}

std::string safetensors_header(const std::vector<TensorHeading>& tensors, const Metadata& metadata,
                               Index alignment) {
  Json items = Json::object();
  if (!metadata.empty()) items[kMetadata] = metadata;
  Index end = 0;
  for (const auto& [name, dtype, dimensions] : tensors) {
    const Index begin = end;
    end += static_cast<Index>(byte_count(to_string(dtype), dimensions));
    items[name] = {
        {"dtype", to_string(dtype)}, {"shape", dimensions}, {"data_offsets", {begin, end}}};
  }
  std::string text = items.dump();
  const Index length = round_up(kLengthBytes + std::ssize(text), alignment) - kLengthBytes;
  text.resize(length, ' ');
  return std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + text;
}

void SafetensorsWriter::add(std::string name, Dimensions dimensions, Source source) {
  tensors_.push_back({std::move(name), DType::f32, std::move(dimensions)});
  sources_.push_back(std::move(source));
}

void SafetensorsWriter::add(std::string name, Dimensions dimensions, std::vector<float> values) {
  add(std::move(name), std::move(dimensions), [kept = std::move(values)] { return kept; });
}

void SafetensorsWriter::write(File& file, Metadata metadata,
                              const std::function<void(Metadata&)>& settle) const {
  const std::string draft = safetensors_header(tensors_, metadata);
  file.write(draft);
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    const TensorHeading& tensor = tensors_[i];
    const std::vector<float> values = sources_[i]();
    const std::size_t bytes = values.size() * sizeof(float);
    require(static_cast<double>(bytes) == byte_count("F32", tensor.dimensions),
            "{} has {} values for shape {}", tensor.name, values.size(), tensor.dimensions);
    file.write(values.data(), bytes);
  }
  settle(metadata);
  const std::string settled = safetensors_header(tensors_, metadata);
  if (settled == draft) return;
  require(settled.size() == draft.size(), "the header of {} has changed its length",
          file.path().string());
  file.rewind();
  file.write(settled);
}

void SafetensorsWriter::write(const fs::path& path, const Metadata& metadata) const {
  AtomicFile file(path);
  write(file, metadata, [](Metadata&) {});
  file.commit();
}

}  // namespace dither
