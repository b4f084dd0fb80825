#include "kernels/core/check.h"

#include <array>

#include "kernels/core/error.h"

namespace dither {

const char* to_string(DType dtype) {
  constexpr std::array kNames{"F32", "BF16", "F16", "U8", "I32", "I64"};
  return kNames.at(static_cast<std::size_t>(dtype));
}

std::string to_string(const Shape& shape) {
  return fmt::format("[{}, {}, {}]", shape.batch, shape.rows, shape.cols);
}

void require_shape(const char* op, const char* operand, const Shape& got, const Shape& expected) {
  require(got == expected, "{}: {} should be {}, but is {}", op, operand, to_string(expected),
          to_string(got));
}

void require_packs(const char* kernel, DType dtype, std::initializer_list<AnyView> views) {
  for (const In& view : views) {
    if (!view) continue;
    require(view.dtype == dtype, "{}: expected {}, got {}", kernel, to_string(dtype),
            to_string(view.dtype));
    const bool whole = (view.cols | view.row_stride | view.batch_stride) % kPack == 0;
    require(whole && reinterpret_cast<std::uintptr_t>(view.data) % 16 == 0,
            "{}: rows must be 16-byte aligned multiples of {} values, got shape {}", kernel, kPack,
            to_string(view));
  }
}

void require_head_dim(const char* kernel, Index head_dim) {
  require(head_dim == 64 || head_dim == 128, "{}: head_dim must be 64 or 128, got {}", kernel,
          head_dim);
}

void require_that(const char* kernel, bool holds, const char* problem) {
  require(holds, "{}: {}", kernel, problem);
}

}  // namespace dither
