#include <cublasLt.h>
#include <fmt/format.h>

#include "kernels/core/card.h"
#include "kernels/core/cuda_status.h"

namespace dither {
namespace {

int attribute(cudaDeviceAttr which) {
  int device = 0;
  int value = 0;
  check_cuda("asking about the GPU", cudaGetDevice(&device));
  check_cuda("asking about the GPU", cudaDeviceGetAttribute(&value, which, device));
  return value;
}

}  // namespace

int multiprocessors() { return attribute(cudaDevAttrMultiProcessorCount); }

bool is_hopper() {
  return attribute(cudaDevAttrComputeCapabilityMajor) == 9 &&
         attribute(cudaDevAttrComputeCapabilityMinor) == 0;
}

std::string library_versions() {
  int driver = 0;
  check_cuda("asking about the driver", cudaDriverGetVersion(&driver));
  return fmt::format("CUDA {}, cuBLASLt {}", driver, cublasLtGetVersion());
}

}  // namespace dither
