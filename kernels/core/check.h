// Checks of shapes and views. Each error names the op, what it expected and what it got.
#pragma once

#include <initializer_list>
#include <string>

#include "kernels/core/view.h"

namespace dither {

const char* to_string(DType dtype);
std::string to_string(const Shape& shape);

// A view of either kind, as the checks take it.
struct AnyView : In {
  template <class Void>
  AnyView(const View<Void>& view) : In{view, view.data} {}
};

void require_shape(const char* op, const char* operand, const Shape& got, const Shape& expected);

// Throws unless every view that is present holds `dtype`, in rows of whole, aligned packs.
void require_packs(const char* kernel, DType dtype, std::initializer_list<AnyView> views);

// Throws unless the CUDA kernels are compiled for this head size.
void require_head_dim(const char* kernel, Index head_dim);

// Throws "kernel: problem" unless `holds`.
void require_that(const char* kernel, bool holds, const char* problem);

}  // namespace dither
