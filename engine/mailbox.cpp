#include "engine/mailbox.h"

#include "engine/planner.h"
#include "kernels/core/error.h"

namespace dither {

Tensor Inbox::add(DType dtype, Shape shape) {
  require(!buffer_->memory, "an inbox cannot grow once it is in use");
  const Index offset = round_up(buffer_->bytes, kAlignment) / size_of(dtype);
  return Tensor::inside(buffer_, offset, dtype, shape);
}

Inbox::Slot& Inbox::open_slot(Device& device) {
  Slot& slot = slots_.at(next_);
  if (!slot.host) {
    device.materialise(*buffer_);
    const Memory landing = device.allocate(buffer_->bytes);
    slot = {device.backend() == Backend::cpu ? landing : device.allocate_pinned(buffer_->bytes),
            landing, device.make_event(), device.make_event()};
  }
  slot.landed->wait();
  return slot;
}

void Inbox::send(Device& device) {
  const Slot& slot = open_slot(device);
  slot.emptied->hold_back(Queue::transfer);
  if (slot.landing != slot.host) {
    device.copy(slot.landing.get(), slot.host.get(), buffer_->bytes, Queue::transfer);
  }
  slot.landed->record(Queue::transfer);

  slot.landed->hold_back(Queue::compute);
  device.copy(buffer_->memory.get(), slot.landing.get(), buffer_->bytes, Queue::compute);
  slot.emptied->record(Queue::compute);
  next_ ^= 1;
}

void Outbox::post(Device& device) {
  require(pending() < 2, "an outbox holds two results at most");
  Slot& slot = slots_.at(posted_++ % 2);
  if (!slot.host) slot = {device.allocate_pinned(tensor_.bytes()), device.make_event()};
  device.copy(slot.host.get(), tensor_.data(), tensor_.bytes(), Queue::compute);
  slot.arrived->record(Queue::compute);
}

std::vector<float> Outbox::collect() {
  require(pending() > 0, "the outbox is empty");
  const Slot& slot = slots_.at(collected_++ % 2);
  slot.arrived->wait();
  const auto* values = reinterpret_cast<const float*>(slot.host.get());
  return {values, values + tensor_.cols};
}

}  // namespace dither
