// How values get to and from a running program without stopping it. Each has two slots, so the host
// works one step ahead of the device.
#pragma once

#include <array>
#include <span>

#include "engine/device.h"

namespace dither {

// Tensors that the host fills anew for each run, and that travel together in one copy.
class Inbox {
 public:
  // Declares a tensor. All are declared before the first is staged.
  Tensor add(DType dtype, Shape shape);

  // Where the next run's values for `tensor` go. Every tensor is staged for every run.
  template <class T>
  std::span<T> stage(Device& device, const Tensor& tensor) {
    std::byte* start = open_slot(device).host.get() + tensor.offset() * size_of(tensor.dtype);
    return {reinterpret_cast<T*>(start), tensor.bytes() / sizeof(T)};
  }

  // What was staged reaches the tensors after all the work that is queued so far.
  void send(Device& device);

 private:
  // The slow copy, to `landing`, overlaps the previous run. The graph's addresses are fixed, so a
  // fast one on the device then puts the values in place. On the CPU, `host` is `landing`.
  struct Slot {
    Memory host, landing;
    std::unique_ptr<Event> landed, emptied;
  };
  Slot& open_slot(Device& device);

  std::shared_ptr<Buffer> buffer_ = std::make_shared<Buffer>(
      Buffer{.persistent = true, .purpose = "inputs", .copies_in_transit = 2});
  std::array<Slot, 2> slots_;
  int next_ = 0;
};

// Carries a few fp32 results of each run back to the host, in order.
class Outbox {
 public:
  explicit Outbox(Index count) : tensor_(Tensor::persistent(DType::f32, {1, 1, count})) {}

  const Tensor& tensor() const { return tensor_; }
  Index pending() const { return posted_ - collected_; }

  // Queues a copy of the tensor. At most two can be pending.
  void post(Device& device);
  // Waits for the oldest pending copy, and for nothing queued after it.
  std::vector<float> collect();

 private:
  struct Slot {
    Memory host;
    std::unique_ptr<Event> arrived;
  };

  Tensor tensor_;
  std::array<Slot, 2> slots_;
  Index posted_ = 0;
  Index collected_ = 0;
};

}  // namespace dither
