#include "test/gpusim/cudart/api.h"

#include <utility>

namespace gpusim {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

}  // namespace

std::unique_lock<std::mutex> lock_runtime() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

cudaError_t runtime_call(std::string_view name, const std::function<void()>& body) {
  const auto error = locked_call<cudaError_t>(name, body);
  if (error != cudaSuccess) last_error = error;
  return error;
}

}  // namespace gpusim

cudaError_t cudaGetLastError() { return std::exchange(gpusim::last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return gpusim::last_error; }
