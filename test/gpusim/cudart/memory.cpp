// Allocating, copying and filling memory.
#include <cstring>

#include "test/gpusim/core/arch.h"
#include "test/gpusim/core/heap.h"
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

// One end of a copy.
struct Range {
  enum Place { kDevice, kPinned, kPageable };

  Range(const void* pointer, size_t size) : address(address_of(pointer)), bytes(size) {
    require(pointer != nullptr, cudaErrorInvalidValue, "a pointer is null");
    const Region region = heap::nearest(address);
    place = heap::is_device_address(address) ? kDevice
            : region.holds(address, 1)       ? kPinned
                                             : kPageable;
    require(place == kPageable || region.holds(address, bytes), cudaErrorInvalidValue,
            "{} bytes at {:#x} are out of bounds: {}", bytes, address, region.describe(address));
  }

  // Looked up when the work runs: a graph may outlive the memory that it names.
  void* host() const {
    if (place == kPageable) return reinterpret_cast<void*>(address);
    return heap::resolve(address, bytes, "a copy or fill");
  }

  uint64_t address;
  size_t bytes;
  Place place;
};

void check_direction(cudaMemcpyKind kind, const Range& to, const Range& from) {
  require(kind >= cudaMemcpyHostToHost && kind <= cudaMemcpyDefault,
          cudaErrorInvalidMemcpyDirection, "unknown direction");
  if (kind == cudaMemcpyDefault) return;
  const auto agrees = [](const Range& range, bool said_device) {
    return range.place != (said_device ? Range::kPageable : Range::kDevice);
  };
  require(agrees(to, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice) &&
              agrees(from, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice),
          cudaErrorInvalidValue, "the direction does not match the pointers");
}

void copy(void* destination, const void* source, size_t bytes, cudaMemcpyKind kind,
          cudaStream_t stream, bool async) {
  if (bytes == 0) return;
  const Range to(destination, bytes);
  const Range from(source, bytes);
  check_direction(kind, to, from);
  const bool capturing = stream_of(stream).capture != nullptr;

  // Pageable memory is staged before the call returns, but even cudaMemcpy need not have delivered
  // it.
  if (from.place == Range::kPageable && to.place == Range::kDevice && !capturing) {
    if (!async) synchronize(stream);
    const auto* begin = static_cast<const std::byte*>(source);
    return enqueue(stream, [to, staged = std::vector(begin, begin + bytes)] {
      std::memcpy(to.host(), staged.data(), to.bytes);
    });
  }
  enqueue(stream, [to, from] { std::memmove(to.host(), from.host(), to.bytes); });
  const int device_ends = (to.place == Range::kDevice) + (from.place == Range::kDevice);
  const bool blocks = async ? device_ends == 0 || to.place == Range::kPageable : device_ends < 2;
  if (blocks && !capturing) synchronize(stream);
}

void fill(void* destination, int value, size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return;
  const Range range(destination, bytes);
  require(range.place != Range::kPageable, cudaErrorInvalidValue, "the memory is pageable");
  enqueue(stream, [range, value] { std::memset(range.host(), value, range.bytes); });
}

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

cudaError_t cudaFree(void* devPtr) {
  return runtime_call(__func__, [&] { release(heap::Kind::kDevice, devPtr); });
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

cudaError_t cudaMemcpy(void* dst, const void* src, size_t count, cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] { copy(dst, src, count, kind, nullptr, false); });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call(__func__, [&] { copy(dst, src, count, kind, stream, true); });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  return runtime_call(__func__, [&] { fill(devPtr, value, count, stream); });
}

cudaError_t cudaMemset(void* devPtr, int value, size_t count) {
  return runtime_call(__func__, [&] { fill(devPtr, value, count, nullptr); });
}
