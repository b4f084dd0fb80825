// Tensors as they were at one moment, in pinned host memory, for any thread to read while the
// device goes on.
#pragma once

#include "engine/stored.h"

namespace dither {

class Snapshot {
 public:
  // Of this rank's tensors.
  static Index bytes_needed(const std::vector<StoredTensor>& tensors);

  // Takes all of its memory now: pinning is far slower than copying.
  Snapshot(Device& device, std::vector<StoredTensor> tensors);

  // Waits for the compute queue, and for the copies.
  void take();
  // Of tensor `i`, which is this rank's.
  std::vector<float> values(std::size_t i) const;

 private:
  Device& device_;
  std::vector<StoredTensor> tensors_;
  std::vector<Index> offsets_;
  Memory memory_;
};

}  // namespace dither
