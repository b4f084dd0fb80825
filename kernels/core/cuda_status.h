#pragma once

#include <cuda_runtime_api.h>

#include "kernels/core/check.h"

namespace dither {

inline void check_cuda(const char* what, cudaError_t status) {
  if (status != cudaSuccess) require_that(what, false, cudaGetErrorString(status));
}

}  // namespace dither
