// What gpusim's own tests share.
#pragma once

#include <cuda_runtime.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "test/support/catch.h"

#define REQUIRE_OK(call) REQUIRE((call) == cudaSuccess)

namespace gpusim::test {

template <class T>
class Buffer {
 public:
  explicit Buffer(size_t count) : count_(count) { REQUIRE_OK(cudaMalloc(&data_, bytes())); }
  explicit Buffer(const std::vector<T>& values) : Buffer(values.size()) {
    REQUIRE_OK(cudaMemcpy(data_, values.data(), bytes(), cudaMemcpyHostToDevice));
    REQUIRE_OK(cudaDeviceSynchronize());
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { cudaFree(data_); }

  T* get() const { return data_; }
  size_t bytes() const { return count_ * sizeof(T); }

  // Waits for the default stream only.
  std::vector<T> read() const {
    std::vector<T> values(count_);
    REQUIRE_OK(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  size_t count_;
  T* data_ = nullptr;
};

// {value(0), value(1), ...}
template <class F>
auto tabulate(int count, F value) {
  std::vector<decltype(value(0))> values;
  values.reserve(count);
  for (int i = 0; i < count; ++i) values.push_back(value(i));
  return values;
}

// Runs `planted` in a child process and waits for the device there. The child must fail, and its
// output must hold each of `phrases`.
void require_fault(const std::vector<std::string>& phrases, const std::function<void()>& planted);

// The numbers in the latest row of the file that --stats names, once the device is idle.
std::map<std::string, double> last_stats_row();

// What `call` writes to stderr.
std::string stderr_of(const std::function<void()>& call);

}  // namespace gpusim::test
