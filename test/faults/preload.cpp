// Preloaded into `dither`, this makes its file system misbehave at a chosen moment.
//
//   DITHER_FAULT="ACTION CALL TEXT [VALUE]"
//
// CALL is fwrite, fsync, rename, remove or any. It is struck where the file's path contains TEXT.
//
//   kill   SIGKILL, instead of call number VALUE
//   full   ENOSPC, from call number VALUE on
//   hold   the call waits until the file VALUE exists
//   trace  prints the call
//
// "report statvfs TEXT VALUE" leaves VALUE bytes free, and "swap fopen TEXT VALUE" opens VALUE.
#include <dlfcn.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <sstream>
#include <string>

namespace {

struct Fault {
  std::string action, call, text, value;
  std::atomic<long> calls = 0;

  Fault() {
    const char* words = std::getenv("DITHER_FAULT");
    std::istringstream(words != nullptr ? words : "") >> action >> call >> text >> value;
  }
  bool aims_at(const std::string& name, const std::string& path) const {
    return call == name && path.find(text) != std::string::npos;
  }
};

// Never destroyed, since libraries write until the very end.
Fault& fault() {
  static auto* own = new Fault;
  return *own;
}

std::string path_of(int descriptor) {
  std::error_code closed;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), closed);
}

// Whether the call is to fail.
bool strike(const char* call, const std::string& path) {
  Fault& f = fault();
  if (!f.aims_at(call, path) && !f.aims_at("any", path)) return false;
  const bool due = ++f.calls >= std::atol(f.value.c_str());
  if (f.action == "trace") dprintf(STDERR_FILENO, "<%s %s>\n", call, path.c_str());
  if (f.action == "kill" && due) raise(SIGKILL);
  while (f.action == "hold" && access(f.value.c_str(), F_OK) != 0) usleep(5000);
  if (f.action != "full" || !due) return false;
  errno = ENOSPC;
  return true;
}

template <class Function>
Function* real(Function*, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

size_t fwrite(const void* source, size_t size, size_t count, FILE* file) {
  if (strike("fwrite", path_of(fileno(file)))) return 0;
  return real(fwrite, "fwrite")(source, size, count, file);
}

int fsync(int descriptor) {
  return strike("fsync", path_of(descriptor)) ? -1 : real(fsync, "fsync")(descriptor);
}

int rename(const char* from, const char* to) noexcept {
  return strike("rename", from) ? -1 : real(rename, "rename")(from, to);
}

int remove(const char* path) noexcept {
  return access(path, F_OK) == 0 && strike("remove", path) ? -1 : real(remove, "remove")(path);
}

int statvfs(const char* path, struct statvfs* space) noexcept {
  const int status = real(statvfs, "statvfs")(path, space);
  if (status == 0 && fault().aims_at("statvfs", path)) {
    space->f_bavail = std::atol(fault().value.c_str()) / space->f_frsize;
  }
  return status;
}

FILE* fopen64(const char* path, const char* mode) {
  return real(fopen64, "fopen64")(fault().aims_at("fopen", path) ? fault().value.c_str() : path,
                                  mode);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
