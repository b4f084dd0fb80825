// What every entry point of the stand-ins does around its body.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <mutex>
#include <string_view>

#include "test/gpusim/core/fail.h"

namespace gpusim {

// One call at a time runs in the stand-ins, and queued work runs inside some call.
std::unique_lock<std::mutex> lock_runtime();

// Locks, runs the body, and turns a refusal into the result.
template <class Status>
Status locked_call(std::string_view name, const std::function<void()>& body) {
  const auto lock = lock_runtime();
  return status_of<Status>(name, body);
}

// The same for the runtime's own, whose refusal also becomes this thread's last error.
cudaError_t runtime_call(std::string_view name, const std::function<void()>& body);

// The place for a call's result.
template <class T>
T& out(T* pointer) {
  require(pointer != nullptr, cudaErrorInvalidValue, "the pointer for the result is null");
  return *pointer;
}

}  // namespace gpusim
