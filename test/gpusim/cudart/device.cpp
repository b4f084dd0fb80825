// The devices, which are all alike, and what they say of themselves.
#include "test/gpusim/cudart/device.h"

#include <algorithm>
#include <numeric>
#include <sstream>

#include "test/gpusim/core/heap.h"
#include "test/gpusim/core/settings.h"
#include "test/gpusim/cudart/stream.h"

namespace gpusim {
namespace {

int current_device = 0;

// CUDA_VISIBLE_DEVICES counts up to its first entry that is no GPU's number.
std::vector<int> visible_devices() {
  std::vector<int> numbers(settings().gpus);
  std::iota(numbers.begin(), numbers.end(), 0);
  const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  if (!chosen) return numbers;
  numbers.clear();
  std::istringstream list(chosen);
  for (int number = 0; list >> number && number >= 0 && number < settings().gpus; list.ignore())
    numbers.push_back(number);
  return numbers;
}

void require_device(int device) {
  require(device >= 0 && device < std::ssize(visible_devices()), cudaErrorInvalidDevice,
          "there is no device {}", device);
}

cudaDeviceProp properties() {
  cudaDeviceProp device{};
  std::snprintf(device.name, sizeof device.name, "gpusim%s", settings().name_suffix.c_str());
  device.major = arch().capability / 10;
  device.minor = arch().capability % 10;
  device.multiProcessorCount = settings().multiprocessors;
  device.totalGlobalMem = kDeviceBytes;
  device.l2CacheSize = 40 << 20;
  device.warpSize = 32;
  device.sharedMemPerBlock = kDefaultSharedBytes;
  device.sharedMemPerBlockOptin = arch().max_shared_bytes;
  device.reservedSharedMemPerBlock = kReservedSharedBytes;
  device.sharedMemPerMultiprocessor = device.sharedMemPerBlockOptin + kReservedSharedBytes;
  device.regsPerBlock = device.regsPerMultiprocessor = kBlockRegisters;
  device.maxThreadsPerBlock = kMaxBlockThreads;
  device.maxThreadsPerMultiProcessor = kResidentThreads;
  device.clusterLaunch = arch().hopper();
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
    case cudaDevAttrMaxRegistersPerBlock:
      return device.regsPerBlock;
    case cudaDevAttrClusterLaunch:
      return device.clusterLaunch;
    default:
      refuse(cudaErrorInvalidValue, "attribute {} is not modelled", static_cast<int>(which));
  }
}

}  // namespace

int physical_device() { return visible_devices().at(current_device); }

}  // namespace gpusim

using namespace gpusim;

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call(__func__, [&] {
    out(count) = static_cast<int>(visible_devices().size());
    require(*count > 0, cudaErrorNoDevice, "CUDA_VISIBLE_DEVICES hides every GPU");
  });
}

cudaError_t cudaGetDevice(int* device) {
  return runtime_call(__func__, [&] { out(device) = current_device; });
}

cudaError_t cudaSetDevice(int device) {
  return runtime_call(__func__, [&] {
    require_device(device);
    const bool untouched = Streams::all().empty() && heap::free_device_bytes() == kDeviceBytes;
    require(device == current_device || untouched, cudaErrorNotSupported,
            "this process already uses device {}, and can use only one", current_device);
    current_device = device;
  });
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
