// A tensor is a layout over a buffer. Making one allocates nothing: buffers get their memory when a
// program that uses them is about to run.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/core/view.h"

namespace dither {

using Memory = std::shared_ptr<std::byte>;

struct Buffer {
  Index bytes = 0;
  bool persistent = false;
  // These are for persistent buffers.
  Index origin = 0;  // the offset of its first value, if it is only a shard of its layout
  const char* purpose = "other";
  int copies_in_transit = 0;                    // which its owner allocates beside it
  std::function<std::vector<float>()> initial;  // without it, zeros
  Memory memory;
};

class Tensor : public Layout {
 public:
  // An empty tensor, which stands for an argument that is absent.
  Tensor() = default;

  // Lives from its first launch to its last, in the arena of the one program that uses it.
  static Tensor temporary(DType dtype, Shape shape);
  // Keeps its values from run to run, and can be shared by programs and reached from the host.
  static Tensor persistent(DType dtype, Shape shape, const char* purpose = "other");
  // `values` is called once there is memory, so planning a huge model stays cheap.
  static Tensor constant(Shape shape, std::function<std::vector<float>()> values);
  // Dense, starting `offset` values into `buffer`, which grows to hold it.
  static Tensor inside(std::shared_ptr<Buffer> buffer, Index offset, DType dtype, Shape shape);

  explicit operator bool() const { return buffer_ != nullptr; }
  const std::shared_ptr<Buffer>& buffer() const { return buffer_; }
  Index offset() const { return offset_; }
  Index end() const;  // the offset after its last value
  bool overlaps(const Tensor& other) const;
  bool dense() const;
  // Null until the buffer has memory.
  std::byte* data() const;

  Tensor batches(Index first, Index count) const;
  Tensor columns(Index first, Index count) const;
  // Regroups each matrix of the batch, or the whole tensor if it is dense.
  Tensor reshaped(Shape shape) const;
  // All rows as one matrix.
  Tensor flat() const;
  // `count` matrices like this one, each `stride` values after the last.
  Tensor repeated(Index count, Index stride) const;
  // The same values' places in another buffer that is laid out alike, whatever its dtype.
  Tensor within(const Tensor& other) const;

 private:
  std::shared_ptr<Buffer> buffer_;
  Index offset_ = 0;  // in values
};

}  // namespace dither
