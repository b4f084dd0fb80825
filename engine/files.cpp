#include "engine/files.h"

#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>

#include "kernels/core/error.h"

namespace dither {

File::File(fs::path path, const char* mode)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), mode)) {
  check(file_ != nullptr, "open");
}

void File::check(bool succeeded, const char* action) const {
  if (!succeeded) fail("cannot {} {}: {}", action, path_.string(), std::strerror(errno));
}

void File::read_at(std::int64_t offset, void* target, std::size_t bytes) const {
  check(fseeko(file_.get(), offset, SEEK_SET) == 0, "read");
  const std::size_t got = std::fread(target, 1, bytes, file_.get());
  check(std::ferror(file_.get()) == 0, "read");
  require(got == bytes, "{} is cut short", path_.string());
}

void File::write(const void* source, std::size_t bytes) {
  check(std::fwrite(source, 1, bytes, file_.get()) == bytes, "write");
}

void File::rewind() { check(fseeko(file_.get(), 0, SEEK_SET) == 0, "write"); }

void File::flush() { check(std::fflush(file_.get()) == 0, "write"); }

void File::sync() {
  flush();
  check(fsync(descriptor()) == 0, "write");
}

File::Lock File::try_lock() const {
  if (flock(descriptor(), LOCK_EX | LOCK_NB) == 0) return Lock::taken;
  return errno == EWOULDBLOCK ? Lock::busy : Lock::unsupported;
}

void File::wait_for_lock() const { flock(descriptor(), LOCK_EX); }

std::string read_file(const fs::path& path) {
  const File file(path, "rb");
  require(fs::is_regular_file(path), "{} is not a file", path.string());
  std::string content(fs::file_size(path), '\0');
  file.read_at(0, content.data(), content.size());
  return content;
}

std::string start_of_file(const fs::path& path, std::size_t count) {
  std::error_code unreachable;
  if (!fs::is_regular_file(path, unreachable)) return "";
  std::string start(count, '\0');
  start.resize(
      std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  return start;
}

const fs::path& file_or_nothing(const fs::path& path) {
  require(!fs::exists(path) || fs::is_regular_file(path), "{} is not a regular file",
          path.string());
  return path;
}

double free_disk_bytes(const fs::path& path) {
  if (!fs::exists(path)) return free_disk_bytes(fs::absolute(path).parent_path());
  const fs::space_info space = fs::space(path);
  return space.capacity == 0 ? INFINITY : static_cast<double>(space.available);
}

// The rename would replace whatever has the name, even /dev/null or a link.
static fs::path replaceable(const fs::path& path) {
  return fs::is_symlink(file_or_nothing(path)) ? fs::weakly_canonical(path) : path;
}

AtomicFile::AtomicFile(const fs::path& path)
    : File(replaceable(path).string() + kSuffix, "wb"), target_(replaceable(path)) {}

AtomicFile::~AtomicFile() {
  std::error_code already_committed;
  fs::remove(path(), already_committed);
}

void AtomicFile::commit() {
  sync();
  fs::rename(path(), target_);
  // The new name must be on the disk too, before a caller removes what this file replaces.
  // EINVAL is from a file system that has no such thing for folders.
  const File folder(fs::absolute(target_).parent_path(), "r");
  if (fsync(folder.descriptor()) != 0 && errno != EINVAL) {
    fail("cannot write {}: {}", target_.string(), std::strerror(errno));
  }
}

void write_file(const fs::path& path, std::string_view content) {
  AtomicFile file(path);
  file.write(content);
  file.commit();
}

}  // namespace dither
