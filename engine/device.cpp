#include "engine/device.h"

#include <algorithm>

#include "kernels/core/error.h"

namespace dither {

Index Device::room() const { return std::min(free_bytes(), memory_limit_); }

void Device::finish() {
  const auto end = make_event();
  end->record(Queue::compute);
  end->wait();
}

void Device::materialise(Buffer& buffer) {
  if (buffer.memory) return;
  buffer.memory = allocate(buffer.bytes);
  if (!buffer.initial) return clear(buffer.memory.get(), buffer.bytes);
  const std::vector<float> values = buffer.initial();
  require(std::ssize(values) * size_of(DType::f32) == buffer.bytes,
          "{} values do not fill a constant of {} bytes", values.size(), buffer.bytes);
  copy(buffer.memory.get(), values.data(), buffer.bytes, Queue::compute);
  finish();
}

std::byte* Device::host_access(const Tensor& tensor, std::size_t bytes) {
  require(tensor && tensor.buffer()->persistent && tensor.dense(),
          "the host can reach only dense, persistent tensors");
  require(static_cast<Index>(bytes) == tensor.bytes(), "{} bytes do not match a tensor of {}",
          bytes, tensor.bytes());
  materialise(*tensor.buffer());
  return tensor.data();
}

#ifndef DITHER_CUDA
std::vector<int> usable_gpus() { return {}; }
std::unique_ptr<Device> open_cuda(const Membership&) { fail("this build has no CUDA kernels"); }
#endif

}  // namespace dither
