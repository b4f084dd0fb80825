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

// The same, keeping what each call returns as that slice's partial sum.
template <class Body>
void sum_each_slice(const Shape& shape, const Out& partials, const Body& body) {
  parallel_for(slice_count(shape), [&](Index index) {
    const Slice slice = slice_at(shape, index);
    partials.at<float>()[index] = body(slice.start, slice.length);
  });
}

}  // namespace dither
