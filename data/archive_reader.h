// One pass through a tar or zip file, by way of libarchive.
#pragma once

#include <array>
#include <clocale>
#include <memory>
#include <optional>
#include <string>

#include "engine/files.h"
#include "kernels/core/portable.h"

struct archive;

namespace dither {

class ArchiveReader {
 public:
  struct Member {
    std::string path;
    Index bytes;
    std::string link;  // the member that this is another name for, if any
  };

  explicit ArchiveReader(const fs::path& file);
  // Of the member at which `outer` stands.
  ArchiveReader(ArchiveReader& outer, std::string name);
  ArchiveReader(const ArchiveReader&) = delete;

  const std::string& name() const { return name_; }
  // Goes on to the next file or link.
  std::optional<Member> next();
  // Appends the current member's next bytes to `content`, until that has `size` or they end.
  void read(std::string& content, Index size);

 private:
  void prepare();
  void check(Index status) const;

  std::string name_;
  // libarchive converts names to the locale's encoding, and loses those that it cannot.
  std::unique_ptr<std::remove_pointer_t<locale_t>, void (*)(locale_t)> utf8_{
      newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr), freelocale};
  ArchiveReader* outer_ = nullptr;
  std::array<char, 1 << 16> buffer_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace dither
