// What Newton-Schulz approaches: U Vᵀ, for the singular value decomposition U S Vᵀ.
#pragma once

#include <vector>

#include "kernels/core/portable.h"

namespace dither {

// Of a row-major matrix, in double, through LAPACK.
std::vector<double> polar_factor(std::vector<double> matrix, Index rows, Index cols);

}  // namespace dither
