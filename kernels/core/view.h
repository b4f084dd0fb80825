// Non-owning views: all that a kernel knows about memory.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/core/portable.h"

namespace dither {

enum class DType : std::uint8_t { f32, bf16, f16, u8, i32, i64 };

DITHER_PORTABLE constexpr Index size_of(DType dtype) {
  switch (dtype) {
    case DType::u8:
      return 1;
    case DType::bf16:
    case DType::f16:
      return 2;
    case DType::i64:
      return 8;
    default:
      return 4;
  }
}

// Everything is a batch of matrices: [images, tokens, width], or [layers, out, in].
struct Shape {
  Index batch = 1;
  Index rows = 1;
  Index cols = 1;

  DITHER_PORTABLE Index elements() const { return batch * rows * cols; }
  bool operator==(const Shape&) const = default;
};

// Strides count elements. A row is always dense.
struct Layout : Shape {
  DType dtype = DType::f32;
  Index batch_stride = 0;
  Index row_stride = 0;

  Shape shape() const { return {batch, rows, cols}; }
  Index bytes() const { return elements() * size_of(dtype); }
};

struct Place {
  Index batch = 0;
  Index row = 0;
  Index col = 0;
};

// A view without data stands for an optional argument that is absent.
template <class Void>
struct View : Layout {
  Void* data = nullptr;

  DITHER_PORTABLE explicit operator bool() const { return data != nullptr; }

  template <class T>
  DITHER_PORTABLE auto* at(Place place = {}) const {
    using Element = std::conditional_t<std::is_const_v<Void>, const T, T>;
    return static_cast<Element*>(data) + place.batch * batch_stride + place.row * row_stride +
           place.col;
  }
};

using In = View<const void>;
using Out = View<void>;

// CUDA kernels move this many values at a time: 16 bytes of bf16.
constexpr int kPack = 8;

// The sides of weights, and so of all products, are padded to a multiple of this.
constexpr int kTile = 16;

// Long rows are cut into slices, each the work of one CUDA block or one CPU task. Sums go slice by
// slice, so their order is fixed by the shape alone.
constexpr Index kSlice = 16384;
DITHER_PORTABLE Index slices_per_row(const Shape& shape) { return ceil_div(shape.cols, kSlice); }
DITHER_PORTABLE Index slice_count(const Shape& shape) {
  return shape.batch * shape.rows * slices_per_row(shape);
}

struct Slice {
  Place start;
  Index length;
};

DITHER_PORTABLE Slice slice_at(const Shape& shape, Index index) {
  const Index row = index / slices_per_row(shape);
  const Index col = index % slices_per_row(shape) * kSlice;
  const Index left = shape.cols - col;
  return {{row / shape.rows, row % shape.rows, col}, left < kSlice ? left : kSlice};
}

}  // namespace dither
