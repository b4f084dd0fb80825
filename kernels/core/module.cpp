#include "kernels/core/module.h"

#include <dlfcn.h>

#include "kernels/core/error.h"

namespace dither {

std::filesystem::path beside_program(const char* name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

void* load_function(const char* library, const char* name, const std::string& need) {
  void* loaded = dlopen(beside_program(library).c_str(), RTLD_LAZY);
  void* function = loaded != nullptr ? dlsym(loaded, name) : nullptr;
  if (function == nullptr) fail("{} ({})", need, dlerror());
  return function;
}

}  // namespace dither
