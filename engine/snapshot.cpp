#include "engine/snapshot.h"

#include <algorithm>

namespace dither {
namespace {

// Where each starts, and then the end.
std::vector<Index> offsets_of(const std::vector<StoredTensor>& tensors) {
  std::vector<Index> offsets{0};
  for (const StoredTensor& stored : tensors) {
    offsets.push_back(offsets.back() + (stored.tensor ? stored.tensor.bytes() : 0));
  }
  return offsets;
}

}  // namespace

Index Snapshot::bytes_needed(const std::vector<StoredTensor>& tensors) {
  return offsets_of(tensors).back();
}

Snapshot::Snapshot(Device& device, std::vector<StoredTensor> tensors)
    : device_(device),
      tensors_(std::move(tensors)),
      offsets_(offsets_of(tensors_)),
      memory_(offsets_.back() > 0 ? device.allocate_pinned(offsets_.back()) : nullptr) {
  // The CPU's pages come only at their first use.
  std::fill_n(memory_.get(), offsets_.back(), std::byte{});
}

void Snapshot::take() {
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    if (const Tensor& tensor = tensors_[i].tensor) {
      device_.copy(memory_.get() + offsets_[i], tensor.data(), tensor.bytes(), Queue::compute);
    }
  }
  device_.finish();
}

std::vector<float> Snapshot::values(std::size_t i) const {
  return tensors_[i].unpadded(reinterpret_cast<const float*>(memory_.get() + offsets_[i]));
}

}  // namespace dither
