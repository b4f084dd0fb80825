#include "kernels/convolution/cudnn.h"

#include <dlfcn.h>

#include <filesystem>

#include "kernels/core/error.h"

namespace dither::kernels {
namespace {

void* open_library() {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return dlopen((folder / "libdither_convolution.so").c_str(), RTLD_NOW);
}

CudnnLayers* load() {
  void* library = open_library();
  if (library == nullptr) fail("FID on a GPU needs a build with cuDNN 9: {}", dlerror());
  return reinterpret_cast<decltype(&make_cudnn_layers)>(dlsym(library, "make_cudnn_layers"))();
}

}  // namespace

bool has_cudnn() { return open_library() != nullptr; }

CudnnLayers& cudnn_layers() {
  // Never destroyed, since CUDA may shut down before static objects do.
  static CudnnLayers* const layers = load();
  return *layers;
}

}  // namespace dither::kernels
