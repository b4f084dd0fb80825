// What cuBLASLt's opaque objects hold here.
#pragma once

#include <cublasLt.h>

#include <array>

#include "test/gpusim/cudart/api.h"
#include "test/gpusim/cudart/handles.h"

namespace gpusim {

constexpr auto kInvalid = CUBLAS_STATUS_INVALID_VALUE;
constexpr auto kUnsupported = CUBLAS_STATUS_NOT_SUPPORTED;

struct Context {};

struct Operation {
  cublasComputeType_t compute_type;
  cudaDataType_t scale_type;
  bool transposes_a = false;
  bool transposes_b = false;
};

// Column-major.
struct Layout {
  cudaDataType_t type;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int32_t batches = 1;
  int64_t batch_stride = 0;
};

struct Preference {
  uint64_t workspace_bytes = 0;
  std::array<uint32_t, 4> alignments = {256, 256, 256, 256};  // of A, B, C and D
};

using Contexts = Handles<cublasLtHandle_t, Context, CUBLAS_STATUS_NOT_INITIALIZED>;
using Operations = Handles<cublasLtMatmulDesc_t, Operation, kInvalid>;
using Layouts = Handles<cublasLtMatrixLayout_t, Layout, kInvalid>;
using Preferences = Handles<cublasLtMatmulPreference_t, Preference, kInvalid>;

inline constexpr auto& library_call = locked_call<cublasStatus_t>;

template <class T>
T& not_null(T* pointer, std::string_view name) {
  require(pointer != nullptr, kInvalid, "{} is null", name);
  return *pointer;
}

}  // namespace gpusim
