#include "engine/tensor.h"

#include <algorithm>

#include "kernels/core/check.h"
#include "kernels/core/error.h"

namespace dither {

Tensor Tensor::inside(std::shared_ptr<Buffer> buffer, Index offset, DType dtype, Shape shape) {
  require(std::min({shape.batch, shape.rows, shape.cols}) > 0, "a tensor cannot have shape {}",
          to_string(shape));
  buffer->bytes =
      std::max(buffer->bytes, (offset - buffer->origin + shape.elements()) * size_of(dtype));
  Tensor tensor;
  static_cast<Layout&>(tensor) = {shape, dtype, shape.rows * shape.cols, shape.cols};
  tensor.buffer_ = std::move(buffer);
  tensor.offset_ = offset;
  return tensor;
}

Tensor Tensor::temporary(DType dtype, Shape shape) {
  return inside(std::make_shared<Buffer>(), 0, dtype, shape);
}

Tensor Tensor::persistent(DType dtype, Shape shape, const char* purpose) {
  Tensor tensor = temporary(dtype, shape);
  tensor.buffer_->persistent = true;
  tensor.buffer_->purpose = purpose;
  return tensor;
}

Tensor Tensor::constant(Shape shape, std::function<std::vector<float>()> values) {
  Tensor tensor = persistent(DType::f32, shape, "constants");
  tensor.buffer_->initial = std::move(values);
  return tensor;
}

Index Tensor::end() const {
  return offset_ + (batch - 1) * batch_stride + (rows - 1) * row_stride + cols;
}

bool Tensor::overlaps(const Tensor& other) const {
  return buffer_ == other.buffer_ &&
         offset_ * size_of(dtype) < other.end() * size_of(other.dtype) &&
         other.offset_ * size_of(other.dtype) < end() * size_of(dtype);
}

bool Tensor::dense() const {
  return (rows == 1 || row_stride == cols) && (batch == 1 || batch_stride == rows * cols);
}

std::byte* Tensor::data() const {
  if (!buffer_ || !buffer_->memory) return nullptr;
  const Index origin = buffer_->origin;
  require(offset_ >= origin && (end() - origin) * size_of(dtype) <= buffer_->bytes,
          "a tensor lies in another rank's shard");
  return buffer_->memory.get() + (offset_ - origin) * size_of(dtype);
}

Tensor Tensor::batches(Index first, Index count) const {
  if (!*this) return {};
  require(first >= 0 && count > 0 && first + count <= batch, "matrices {} to {} lie outside {}",
          first, first + count, to_string(*this));
  Tensor part = *this;
  part.offset_ += first * batch_stride;
  part.batch = count;
  return part;
}

Tensor Tensor::columns(Index first, Index count) const {
  if (!*this) return {};
  require(first >= 0 && count > 0 && first + count <= cols, "columns {} to {} lie outside {}",
          first, first + count, to_string(*this));
  Tensor part = *this;
  part.offset_ += first;
  part.cols = count;
  return part;
}

Tensor Tensor::reshaped(Shape shape) const {
  if (!*this) return {};
  const bool same_batch = shape.batch == batch;
  require(shape.elements() == elements() && (same_batch ? batches(0, 1).dense() : dense()),
          "{} cannot be viewed as {}", to_string(*this), to_string(shape));
  Tensor view = *this;
  static_cast<Layout&>(view) = {shape, dtype, same_batch ? batch_stride : shape.rows * shape.cols,
                                shape.cols};
  return view;
}

Tensor Tensor::flat() const {
  if (!*this || batch == 1) return *this;
  const Index stride = rows == 1 ? batch_stride : row_stride;
  require(batch_stride == rows * stride, "the rows of {} are unevenly spaced", to_string(*this));
  Tensor view = *this;
  static_cast<Layout&>(view) = {{1, batch * rows, cols}, dtype, batch * batch_stride, stride};
  return view;
}

Tensor Tensor::repeated(Index count, Index stride) const {
  Tensor stack = batches(0, 1);
  stack.batch = count;
  stack.batch_stride = stride;
  return stack;
}

Tensor Tensor::within(const Tensor& other) const {
  if (!*this || !other) return {};
  Tensor twin = *this;
  twin.buffer_ = other.buffer_;
  twin.dtype = other.dtype;
  return twin;
}

}  // namespace dither
