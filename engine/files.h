// Reading and writing whole files, with errors that name the file and the cause.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace dither {

namespace fs = std::filesystem;

class File {
 public:
  // `mode` is fopen's.
  File(fs::path path, const char* mode);

  const fs::path& path() const { return path_; }
  int descriptor() const { return fileno(file_.get()); }

  // Throws unless all of it is there.
  void read_at(std::int64_t offset, void* target, std::size_t bytes) const;
  void write(const void* source, std::size_t bytes);
  void write(std::string_view text) { write(text.data(), text.size()); }
  void rewind();
  // Hands what was written to the system; sync() also waits until it is on the disk.
  void flush();
  void sync();

  // Against other processes, until the file is closed. Some cluster file systems have no locks.
  enum class Lock { taken, busy, unsupported };
  Lock try_lock() const;
  void wait_for_lock() const;

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  void check(bool succeeded, const char* action) const;

  fs::path path_;
  std::unique_ptr<std::FILE, Close> file_;
};

std::string read_file(const fs::path& path);
// The first `count` bytes, or as many as there are.
std::string start_of_file(const fs::path& path, std::size_t count);
inline bool is_zip(const fs::path& path) { return start_of_file(path, 4) == "PK\3\4"; }

// Returns `path`, unless a folder, a pipe or a device has that name.
const fs::path& file_or_nothing(const fs::path& path);

// On the disk where `path` is or would be. Some network file systems report no sizes at all, and
// then it is infinite.
double free_disk_bytes(const fs::path& path);

// Written beside its place and moved there by commit(), so the name always holds a whole file.
class AtomicFile : public File {
 public:
  static constexpr const char* kSuffix = ".partial";

  explicit AtomicFile(const fs::path& path);
  ~AtomicFile();
  void commit();

 private:
  fs::path target_;
};

void write_file(const fs::path& path, std::string_view content);

}  // namespace dither
