#include "data/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>

#include "kernels/core/error.h"

namespace dither {
namespace {

// Without the "./" or "/" in front that depends on how the archive was made.
std::string plain_path(const fs::path& path) { return path.lexically_normal().relative_path(); }

}  // namespace

ArchiveReader::ArchiveReader(const fs::path& file)
    : name_(file), archive_(archive_read_new(), archive_read_free) {
  prepare();
  if (archive_read_open_filename(archive_.get(), file.c_str(), buffer_.size()) != ARCHIVE_OK)
    fail("{} is not a tar or zip file: {}", name_, archive_error_string(archive_.get()));
}

ArchiveReader::ArchiveReader(ArchiveReader& outer, std::string name)
    : name_(std::move(name)), outer_(&outer), archive_(archive_read_new(), archive_read_free) {
  prepare();
  const auto refill = [](archive*, void* self, const void** bytes) {
    ArchiveReader& reader = *static_cast<ArchiveReader*>(self);
    *bytes = reader.buffer_.data();
    return archive_read_data(reader.outer_->archive_.get(), reader.buffer_.data(),
                             reader.buffer_.size());
  };
  check(archive_read_open(archive_.get(), this, nullptr, refill, nullptr));
}

void ArchiveReader::prepare() {
  archive_read_support_filter_gzip(archive_.get());
  archive_read_support_filter_bzip2(archive_.get());
  archive_read_support_filter_xz(archive_.get());
  archive_read_support_filter_zstd(archive_.get());
  archive_read_support_format_tar(archive_.get());
  archive_read_support_format_zip(archive_.get());
  // Tars that were joined with cat have end marks in the middle.
  archive_read_set_format_option(archive_.get(), "tar", "read_concatenated_archives", "1");
}

void ArchiveReader::check(Index status) const {
  if (status >= 0) return;
  const char* cause = archive_error_string(archive_.get());
  fail("{} is cut short or damaged: {}", name_, cause != nullptr ? cause : "it cannot be read");
}

std::optional<ArchiveReader::Member> ArchiveReader::next() {
  for (;;) {
    archive_entry* entry = nullptr;
    const locale_t usual = uselocale(utf8_.get());
    const int status = archive_read_next_header(archive_.get(), &entry);
    const bool found = status == ARCHIVE_OK || status == ARCHIVE_WARN;
    const char* path = found ? archive_entry_pathname(entry) : nullptr;
    const char* hard_link = found ? archive_entry_hardlink(entry) : nullptr;
    const char* soft_link = found ? archive_entry_symlink(entry) : nullptr;
    uselocale(usual);
    if (status == ARCHIVE_EOF) return std::nullopt;
    if (!found) check(status);
    require(path != nullptr, "{} holds a name that is not UTF-8", name_);

    Member member{plain_path(path), archive_entry_size(entry)};
    if (hard_link != nullptr) member.link = plain_path(hard_link);
    if (soft_link != nullptr) member.link = plain_path(fs::path(path).parent_path() / soft_link);
    if (!member.link.empty() || archive_entry_filetype(entry) == AE_IFREG) return member;
  }
}

// It grows with what is really there, whatever the header claims.
void ArchiveReader::read(std::string& content, Index size) {
  std::array<char, 1 << 16> piece;
  while (std::ssize(content) < size) {
    const Index got = archive_read_data(archive_.get(), piece.data(),
                                        std::min(std::ssize(piece), size - std::ssize(content)));
    check(got);
    if (got == 0) return;
    content.append(piece.data(), got);
  }
}

}  // namespace dither
