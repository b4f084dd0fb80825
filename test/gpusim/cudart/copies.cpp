// Copying and filling memory.
#include <cstring>

#include "test/gpusim/cudart/registry.h"
#include "test/gpusim/cudart/stream.h"
#include "test/gpusim/hazards/job.h"

namespace gpusim {
namespace {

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

// Allocations are looked up only now, when the work runs: a graph may outlive them.
void perform_copy(const Range& to, const Range& from) {
  Job job("a copy");
  if (to.place != Range::kPageable && from.place != Range::kPageable) {
    job.copy(to.address, from.address, to.bytes);
  } else {
    std::memmove(to.place == Range::kPageable ? reinterpret_cast<void*>(to.address)
                                              : job.write(to.address, to.bytes),
                 from.place == Range::kPageable
                     ? reinterpret_cast<const void*>(from.address)
                     : job.read_even_if_unwritten(from.address, to.bytes),
                 to.bytes);
  }
  job.finish();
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
      perform_copy(to, Range(staged.data(), to.bytes));
    });
  }
  enqueue(stream, [to, from] { perform_copy(to, from); });
  const int device_ends = (to.place == Range::kDevice) + (from.place == Range::kDevice);
  const bool blocks = async ? device_ends == 0 || to.place == Range::kPageable : device_ends < 2;
  if (blocks && !capturing) synchronize(stream);
}

void fill(void* destination, int value, size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return;
  const Range range(destination, bytes);
  require(range.place != Range::kPageable, cudaErrorInvalidValue, "the memory is pageable");
  enqueue(stream, [range, value] {
    Job job("a fill");
    std::memset(job.write(range.address, range.bytes), value, range.bytes);
    job.finish();
  });
}

void* within_variable(const void* symbol, size_t offset) {
  return reinterpret_cast<void*>(variable_at(symbol).begin + offset);
}

}  // namespace
}  // namespace gpusim

using namespace gpusim;

cudaError_t cudaMemcpy(void* dst, const void* src, size_t count, cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] { copy(dst, src, count, kind, nullptr, false); });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call(__func__, [&] { copy(dst, src, count, kind, stream, true); });
}

cudaError_t cudaMemcpy2D(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] {
    require(width <= dpitch && width <= spitch, cudaErrorInvalidValue, "a row exceeds its pitch");
    for (size_t row = 0; row < height; ++row) {
      copy(static_cast<std::byte*>(dst) + row * dpitch,
           static_cast<const std::byte*>(src) + row * spitch, width, kind, nullptr, false);
    }
  });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  return runtime_call(__func__, [&] { fill(devPtr, value, count, stream); });
}

cudaError_t cudaMemset(void* devPtr, int value, size_t count) {
  return runtime_call(__func__, [&] { fill(devPtr, value, count, nullptr); });
}

cudaError_t cudaGetSymbolAddress(void** devPtr, const void* symbol) {
  return runtime_call(__func__, [&] { out(devPtr) = within_variable(symbol, 0); });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* src, size_t count, size_t offset,
                               cudaMemcpyKind kind) {
  return runtime_call(
      __func__, [&] { copy(within_variable(symbol, offset), src, count, kind, nullptr, false); });
}

cudaError_t cudaMemcpyFromSymbol(void* dst, const void* symbol, size_t count, size_t offset,
                                 cudaMemcpyKind kind) {
  return runtime_call(
      __func__, [&] { copy(dst, within_variable(symbol, offset), count, kind, nullptr, false); });
}
