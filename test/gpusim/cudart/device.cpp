// The one device, and what it says of itself.
#include <algorithm>

#include "test/gpusim/core/arch.h"
#include "test/gpusim/cudart/api.h"

namespace gpusim {
namespace {

void require_device(int device) {
  require(device == 0, cudaErrorInvalidDevice, "there is no device {}", device);
}

cudaDeviceProp properties() {
  cudaDeviceProp device{.name = "gpusim"};
  device.major = arch().capability / 10;
  device.minor = arch().capability % 10;
  device.multiProcessorCount = arch().multiprocessors;
  device.totalGlobalMem = kDeviceBytes;
  device.l2CacheSize = 40 << 20;
  device.warpSize = 32;
  device.sharedMemPerBlock = kDefaultSharedBytes;
  device.sharedMemPerBlockOptin = arch().max_shared_bytes;
  device.reservedSharedMemPerBlock = 1024;
  device.sharedMemPerMultiprocessor = device.sharedMemPerBlockOptin + 1024;
  device.regsPerBlock = device.regsPerMultiprocessor = 64 << 10;
  device.maxThreadsPerBlock = kMaxBlockThreads;
  device.maxThreadsPerMultiProcessor = 2 * kMaxBlockThreads;
  std::copy(kMaxBlockSize.begin(), kMaxBlockSize.end(), device.maxThreadsDim);
  std::copy(kMaxGridSize.begin(), kMaxGridSize.end(), device.maxGridSize);
  device.unifiedAddressing = 1;
  return device;
}

size_t attribute(cudaDeviceAttr which) {
  const cudaDeviceProp device = properties();
  switch (which) {
    case cudaDevAttrComputeCapabilityMajor:
      return device.major;
    case cudaDevAttrComputeCapabilityMinor:
      return device.minor;
    case cudaDevAttrMultiProcessorCount:
      return device.multiProcessorCount;
    case cudaDevAttrL2CacheSize:
      return device.l2CacheSize;
    case cudaDevAttrWarpSize:
      return device.warpSize;
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return device.sharedMemPerBlock;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return device.sharedMemPerBlockOptin;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return device.sharedMemPerMultiprocessor;
    case cudaDevAttrMaxThreadsPerBlock:
      return device.maxThreadsPerBlock;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return device.maxThreadsPerMultiProcessor;
    default:
      refuse(cudaErrorInvalidValue, "attribute {} is not modelled", static_cast<int>(which));
  }
}

}  // namespace
}  // namespace gpusim

using namespace gpusim;

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call(__func__, [&] { out(count) = 1; });
}

cudaError_t cudaGetDevice(int* device) {
  return runtime_call(__func__, [&] { out(device) = 0; });
}

cudaError_t cudaSetDevice(int device) {
  return runtime_call(__func__, [&] { require_device(device); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return runtime_call(__func__, [&] {
    require_device(device);
    out(prop) = properties();
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  return runtime_call(__func__, [&] {
    require_device(device);
    out(value) = static_cast<int>(attribute(attr));
  });
}
