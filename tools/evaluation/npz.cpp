#include "tools/evaluation/npz.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/ranges.h>

#include <cstring>
#include <numeric>

#include "tools/cli/flags.h"

namespace dither {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr Index kMostHeaderBytes = 10'000;  // as in NumPy

Index count_of(const Dimensions& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies{});
}

// The header is a Python dict. This is what stands between `open` and `close`, after its `key`.
std::string field(const std::string& dict, const std::string& key, char open, char close) {
  const std::size_t colon = dict.find(':', dict.find("'" + key + "'"));
  const std::size_t start = dict.find(open, colon);
  if (start == std::string::npos) return "";
  return dict.substr(start + 1, dict.find(close, start + 1) - start - 1);
}

template <class Number>
std::vector<double> widened(const std::string& bytes) {
  std::vector<Number> values(bytes.size() / sizeof(Number));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return {values.begin(), values.end()};
}

}  // namespace

bool is_npz(const fs::path& path) {
  if (!is_zip(path)) return false;
  const std::optional<ArchiveReader::Member> first = ArchiveReader(path).next();
  return first && first->path.ends_with(".npy");
}

std::optional<NpyHeader> NpzReader::next() {
  const std::optional<ArchiveReader::Member> member = archive_.next();
  if (!member) return std::nullopt;
  left_ = member->bytes;
  const auto require_array = [&](bool holds) {
    require(holds, "{}: {} is not a NumPy array", archive_.name(), member->path);
  };
  const std::string start = read(std::ssize(kMagic) + 2);
  require_array(start.starts_with(kMagic));
  const std::string length_bytes = read(start[kMagic.size()] == 1 ? 2 : 4);
  Index length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  require_array(length <= kMostHeaderBytes);

  const std::string dict = read(length);
  NpyHeader header{.name = fs::path(member->path).stem(),
                   .type = field(dict, "descr", '\'', '\''),
                   .fortran_order = field(dict, "fortran_order", ' ', ',') == "True"};
  double values = 1;
  for (const std::string& side : split(field(dict, "shape", '(', ')'), ',')) {
    if (side.empty()) continue;
    require_array(side.size() < 16 && side.find_first_not_of("0123456789") == std::string::npos);
    values *= static_cast<double>(header.shape.emplace_back(std::stoll(side)));
  }
  require(values <= static_cast<double>(left_), "{}: {} is shorter than its shape", archive_.name(),
          member->path);
  return header;
}

std::string NpzReader::read(Index bytes) {
  std::string content;
  archive_.read(content, bytes);
  require(std::ssize(content) == bytes, "{} is cut short or damaged", archive_.name());
  left_ -= bytes;
  // The archive's checksum is compared only once a read meets the member's end.
  if (std::string rest; left_ == 0) archive_.read(rest, 1);
  return content;
}

std::vector<double> NpzReader::numbers(const NpyHeader& header) {
  const Index count = count_of(header.shape);
  if (header.type == "<f8") return widened<double>(read(8 * count));
  if (header.type == "<f4") return widened<float>(read(4 * count));
  require(header.type == "<i8", "{}: {} should hold float32 or float64, not '{}'", archive_.name(),
          header.name, header.type);
  return widened<std::int64_t>(read(8 * count));
}

NpzWriter::NpzWriter(const fs::path& path)
    : file_(path), archive_(archive_write_new(), [](archive* unfinished) {
        archive_write_fail(unfinished);  // or it would fill the last array up with zeros
        return archive_write_free(unfinished);
      }) {
  check(archive_write_set_format_zip(archive_.get()));
  check(archive_write_zip_set_compression_store(archive_.get()));
  check(archive_write_open_fd(archive_.get(), file_.descriptor()));
}

void NpzWriter::begin(const std::string& name, const std::string& type, const Dimensions& shape) {
  constexpr Index kAlignment = 64, kBeforeDict = 10;
  std::string dict = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 type, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  const Index length = round_up(kBeforeDict + std::ssize(dict) + 1, kAlignment) - kBeforeDict;
  dict.resize(length - 1, ' ');
  const std::string header = std::string(kMagic) + std::string{1, 0} +
                             static_cast<char>(length % 256) + static_cast<char>(length / 256) +
                             dict + '\n';

  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_pathname(entry.get(), (name + ".npy").c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  // From the size, libarchive knows whether ZIP64 is needed.
  archive_entry_set_size(entry.get(),
                         std::ssize(header) + count_of(shape) * std::stoll(type.substr(2)));
  check(archive_write_header(archive_.get(), entry.get()));
  write(header);
}

void NpzWriter::write(std::string_view bytes) {
  check(archive_write_data(archive_.get(), bytes.data(), bytes.size()));
}

void NpzWriter::commit() {
  check(archive_write_close(archive_.get()));
  file_.commit();
}

void NpzWriter::check(Index status) const {
  if (status >= 0) return;
  fail("cannot write {}: {}", file_.path().string(), std::strerror(archive_errno(archive_.get())));
}

}  // namespace dither
