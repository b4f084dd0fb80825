// Allocating device, pinned and managed memory.
#include <set>

#include "test/gpusim/core/arch.h"
#include "test/gpusim/core/heap.h"
#include "test/gpusim/core/immortal.h"
#include "test/gpusim/cudart/stream.h"

namespace gpusim {
namespace {

void allocate(heap::Kind kind, void** pointer, size_t bytes) {
  require_no_capture();
  out(pointer) = nullptr;
  if (bytes == 0) return;
  const Region region = heap::allocate(kind, bytes);
  require(region.host != nullptr, cudaErrorMemoryAllocation, "no room for {} bytes", bytes);
  *pointer = reinterpret_cast<void*>(region.begin);
}

void release(heap::Kind kind, void* pointer) {
  if (!pointer) return;
  require_no_capture();
  synchronize_device();
  require(heap::release(kind, address_of(pointer)), cudaErrorInvalidValue,
          "no such allocation starts at {}", pointer);
}

// Managed memory is pinned memory that cudaFree releases.
std::set<void*>& managed() { return immortal<std::set<void*>>(); }

}  // namespace
}  // namespace gpusim

using namespace gpusim;

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  return runtime_call(__func__, [&] { allocate(heap::Kind::kDevice, devPtr, size); });
}

cudaError_t cudaMallocHost(void** ptr, size_t size) {
  return runtime_call(__func__, [&] { allocate(heap::Kind::kPinned, ptr, size); });
}

// The C++ overload of cudaMallocHost arrives here.
cudaError_t cudaHostAlloc(void** pHost, size_t size, unsigned flags) {
  return runtime_call(__func__, [&] {
    require(flags == cudaHostAllocDefault, cudaErrorInvalidValue, "unsupported flags {:#x}", flags);
    allocate(heap::Kind::kPinned, pHost, size);
  });
}

cudaError_t cudaMallocManaged(void** devPtr, size_t size, unsigned) {
  return runtime_call(__func__, [&] {
    allocate(heap::Kind::kPinned, devPtr, size);
    managed().insert(*devPtr);
  });
}

cudaError_t cudaFree(void* devPtr) {
  return runtime_call(__func__, [&] {
    release(managed().erase(devPtr) > 0 ? heap::Kind::kPinned : heap::Kind::kDevice, devPtr);
  });
}

cudaError_t cudaFreeHost(void* ptr) {
  return runtime_call(__func__, [&] { release(heap::Kind::kPinned, ptr); });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return runtime_call(__func__, [&] {
    out(free) = heap::free_device_bytes();
    out(total) = kDeviceBytes;
  });
}
