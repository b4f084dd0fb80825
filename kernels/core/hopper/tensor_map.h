// What the tensor memory accelerator (TMA) needs to know of a view, to copy boxes of it.
#pragma once

#include <cuda.h>

#include "kernels/core/check.h"

namespace dither::hopper {

using TensorMap = CUtensorMap;

// A box is `rows` × `cols` values of one matrix. Rows of 32 to 128 bytes are swizzled in shared
// memory. What lies outside the matrix is read as zeros, and is not written. An absent view gives a
// map that must not be used.
TensorMap map_boxes(const AnyView& view, int rows, int cols);

}  // namespace dither::hopper
