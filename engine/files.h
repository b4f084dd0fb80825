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

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  void check(bool succeeded, const char* action) const;

  fs::path path_;
  std::unique_ptr<std::FILE, Close> file_;
};

std::string read_file(const fs::path& path);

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
