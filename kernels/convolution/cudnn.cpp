#include "kernels/convolution/cudnn.h"

#include "kernels/core/error.h"
#include "kernels/core/module.h"

namespace dither::kernels {
namespace {

auto load_maker() {
  return reinterpret_cast<decltype(&make_cudnn_layers)>(load_function(
      "libdither_convolution.so", "make_cudnn_layers", "FID on a GPU needs a build with cuDNN 9"));
}

}  // namespace

bool has_cudnn() try { return load_maker() != nullptr; } catch (const Error&) {
  return false;
}

CudnnLayers& cudnn_layers() {
  // Never destroyed, since CUDA may shut down before static objects do.
  static CudnnLayers* const layers = load_maker()();
  return *layers;
}

}  // namespace dither::kernels
