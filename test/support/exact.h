// For tests of products that must be exact, and must write nowhere else.
#pragma once

#include "test/support/rig.h"

namespace dither::test {

// Small whole numbers, whose sums fp32 holds exactly in any order.
inline Array whole_numbers(Shape shape, int seed) {
  Array array = normals(shape, seed, DType::f32, 2);
  for (double& value : array.values) value = std::round(value);
  return array;
}

// A view into a wider matrix, whose other columns must stay as they are.
struct Framed {
  Tensor whole, view;

  Framed(Shape shape, DType dtype)
      : whole(put(Array({shape.batch, shape.rows, shape.cols + 32}, 7), dtype)),
        view(whole.columns(16, shape.cols)) {}

  void check_frame() const {
    for (const Index first : {Index{0}, whole.cols - 16}) {
      const Array edge = fetch(whole.columns(first, 16));
      CHECK((edge.values == Array(edge, 7).values));
    }
  }
};

}  // namespace dither::test
