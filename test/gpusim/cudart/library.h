// What the libraries on top of the runtime check alike. Each refuses with a status of its own.
#pragma once

#include "test/gpusim/core/heap.h"
#include "test/gpusim/cudart/stream.h"

namespace gpusim {

template <class Status>
void check_memory(Status status, std::string_view name, uint64_t address, uint64_t bytes,
                  uint64_t alignment) {
  require(address != 0, status, "{} is null", name);
  require(address % alignment == 0, status, "{} at {:#x} is not aligned to {} bytes", name, address,
          alignment);
  const Region region = heap::nearest(address);
  require(region.holds(address, bytes), status, "the {} bytes of {} are out of bounds: {}", bytes,
          name, region.describe(address));
}

template <class Status>
float host_scalar(Status status, std::string_view name, const void* pointer) {
  require(pointer != nullptr, status, "{} is null", name);
  require(!heap::is_device_address(address_of(pointer)), status, "{} is on the device", name);
  return *static_cast<const float*>(pointer);
}

// Runs `launch`, which uses a stream, and turns the runtime's refusal into the library's.
template <class Status>
void check_launch(Status status, std::string_view name, const std::function<void()>& launch) {
  require(status_of<cudaError_t>(name, launch) == cudaSuccess, status,
          "the stream did not take the work");
}

}  // namespace gpusim
