#include "engine/device.h"

#include "kernels/core/error.h"

namespace dither {

void Device::finish() {
  const auto end = make_event();
  end->record(Queue::compute);
  end->wait();
}

void Device::materialise(Buffer& buffer) {
  if (buffer.memory) return;
  buffer.memory = allocate(buffer.bytes);
  if (buffer.initial.empty()) {
    clear(buffer.memory.get(), buffer.bytes);
  } else {
    copy(buffer.memory.get(), buffer.initial.data(), buffer.bytes, Queue::compute);
  }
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
std::unique_ptr<Device> open_cuda() { fail("this build has no CUDA kernels"); }
#endif

}  // namespace dither
