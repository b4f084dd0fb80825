#pragma once

#include <nccl.h>

#include "kernels/core/error.h"

namespace dither {

inline void check_nccl(const char* what, ncclResult_t status) {
  if (status == ncclSuccess) return;
  fail("NCCL, {}: {} ({})", what, ncclGetErrorString(status), ncclGetLastError(nullptr));
}

}  // namespace dither
