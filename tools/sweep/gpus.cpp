#include "tools/sweep/gpus.h"

#include <cstdlib>

#include "tools/flags.h"

#ifdef DITHER_CUDA
#include <cuda_runtime_api.h>
#endif

namespace dither {

std::vector<std::string> usable_gpus() {
  std::vector<std::string> names;
#ifdef DITHER_CUDA
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) return names;
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  for (int gpu = 0; gpu < count; ++gpu) {
    int major = 0;
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, gpu);
    if (major >= 8) names.push_back(visible ? split(visible, ',').at(gpu) : std::to_string(gpu));
  }
#endif
  return names;
}

}  // namespace dither
