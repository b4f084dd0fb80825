#include "test/gpusim/cublaslt/descriptors.h"

#include <bit>
#include <cstring>

namespace gpusim {
namespace {

template <class T>
T attribute_value(const void* buffer, size_t bytes) {
  require(buffer != nullptr, kInvalid, "the attribute's value is null");
  require(bytes == sizeof(T), kInvalid, "the attribute has {} bytes, not {}", sizeof(T), bytes);
  T value;
  std::memcpy(&value, buffer, sizeof value);
  return value;
}

[[noreturn]] void refuse_attribute(int attribute) {
  refuse(kInvalid, "attribute {} is unknown or not modelled", attribute);
}

}  // namespace
}  // namespace gpusim

using namespace gpusim;

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return library_call(__func__, [&] { not_null(handle, "the result") = Contexts::create(); });
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return library_call(__func__, [&] { Contexts::destroy(handle); });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* matmulDesc,
                                        cublasComputeType_t computeType, cudaDataType_t scaleType) {
  return library_call(__func__, [&] {
    not_null(matmulDesc, "the result") = Operations::create({computeType, scaleType});
  });
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
  return library_call(__func__, [&] { Operations::destroy(matmulDesc); });
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void* buf,
                                              size_t bytes) {
  return library_call(__func__, [&] {
    Operation& changed = Operations::get(matmulDesc);
    if (attr != CUBLASLT_MATMUL_DESC_TRANSA && attr != CUBLASLT_MATMUL_DESC_TRANSB) {
      refuse_attribute(attr);
    }
    const auto value = attribute_value<int32_t>(buf, bytes);
    require(value >= CUBLAS_OP_N && value <= CUBLAS_OP_C, kInvalid, "{} is not a transposition",
            value);
    (attr == CUBLASLT_MATMUL_DESC_TRANSA ? changed.transposes_a : changed.transposes_b) =
        value != CUBLAS_OP_N;
  });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld) {
  return library_call(__func__, [&] {
    not_null(layout, "the result") =
        Layouts::create({type, static_cast<int64_t>(rows), static_cast<int64_t>(cols), ld});
  });
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return library_call(__func__, [&] { Layouts::destroy(layout); });
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attr,
                                                const void* buf, size_t bytes) {
  return library_call(__func__, [&] {
    Layout& changed = Layouts::get(layout);
    if (attr == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) {
      changed.batches = attribute_value<int32_t>(buf, bytes);
    } else if (attr == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET) {
      changed.batch_stride = attribute_value<int64_t>(buf, bytes);
    } else {
      refuse_attribute(attr);
    }
  });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* pref) {
  return library_call(__func__, [&] { not_null(pref, "the result") = Preferences::create(); });
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
  return library_call(__func__, [&] { Preferences::destroy(pref); });
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void* buf, size_t bytes) {
  return library_call(__func__, [&] {
    Preference& changed = Preferences::get(pref);
    if (attr == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) {
      changed.workspace_bytes = attribute_value<uint64_t>(buf, bytes);
    } else if (attr == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) {
      // Every mask allows what is done here: one sum in f32.
      attribute_value<uint32_t>(buf, bytes);
    } else if (attr >= CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES &&
               attr <= CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES) {
      const auto alignment = attribute_value<uint32_t>(buf, bytes);
      require(std::has_single_bit(alignment), kInvalid, "an alignment of {} is not a power of two",
              alignment);
      changed.alignments[attr - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES] = alignment;
    } else {
      refuse_attribute(attr);
    }
  });
}

const char* cublasLtGetStatusString(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS:
      return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED:
      return "the handle is not initialised";
    case CUBLAS_STATUS_INVALID_VALUE:
      return "invalid argument";
    case CUBLAS_STATUS_NOT_SUPPORTED:
      return "not supported";
    case CUBLAS_STATUS_EXECUTION_FAILED:
      return "the work could not be queued";
    default:
      return "unrecognized status";
  }
}

size_t cublasLtGetVersion() { return CUBLAS_VERSION; }
