// How the CPU kernels share work among threads.
#pragma once

#include "kernels/core/view.h"

namespace dither {

template <class Body>
void parallel_for(Index count, const Body& body) {
#pragma omp parallel for schedule(static) if (count > 1)
  for (Index i = 0; i < count; ++i) body(i);
}

// Calls body(start, length) for each slice of each row.
template <class Body>
void for_each_slice(const Shape& shape, const Body& body) {
  parallel_for(slice_count(shape), [&](Index index) {
    const Slice slice = slice_at(shape, index);
    body(slice.start, slice.length);
  });
}

// The same, keeping what each call returns as that slice's partial sum, if there is a place for it.
template <class Body>
void sum_each_slice(const Shape& shape, const Out& partials, const Body& body) {
  parallel_for(slice_count(shape), [&](Index index) {
    const Slice slice = slice_at(shape, index);
    const float sum = body(slice.start, slice.length);
    if (partials) partials.at<float>()[index] = sum;
  });
}

inline float sum_of_squares(const float* values, Index length) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < length; ++i) sum += values[i] * values[i];
  return sum;
}

}  // namespace dither
