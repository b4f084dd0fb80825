#include "kernels/core/hopper/tensor_map.h"

#include <cudaTypedefs.h>

#include <array>

#include "kernels/core/cuda_status.h"
#include "kernels/core/error.h"

namespace dither::hopper {
namespace {

// Through the runtime, so that the program starts without a driver.
PFN_cuTensorMapEncodeTiled_v12000 find_encoder() {
  void* encoder = nullptr;
  check_cuda("looking for the tensor-map encoder",
             cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encoder, 12000,
                                              cudaEnableDefault));
  require(encoder != nullptr, "the driver cannot encode tensor maps");
  return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(encoder);
}

}  // namespace

TensorMap map_boxes(const AnyView& view, int rows, int cols) {
  TensorMap map{};
  if (!view) return map;
  static const auto encode = find_encoder();
  const Index size = size_of(view.dtype);
  const Index matrix_stride = view.batch > 1 ? view.batch_stride : view.rows * view.row_stride;
  const auto wide = [](Index value) { return static_cast<cuuint64_t>(value); };
  const std::array sizes{wide(view.cols), wide(view.rows), wide(view.batch)};
  const std::array strides{wide(view.row_stride * size), wide(matrix_stride * size)};
  const std::array box{static_cast<cuuint32_t>(cols), static_cast<cuuint32_t>(rows), 1U};
  const std::array steps{1U, 1U, 1U};
  const CUtensorMapSwizzle swizzle = cols * size == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                                     : cols * size == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                     : cols * size == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                                         : CU_TENSOR_MAP_SWIZZLE_NONE;
  // A copy only moves bits, so their width is all that matters.
  const CUresult status =
      encode(&map, size == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT32,
             sizes.size(), const_cast<void*>(view.data), sizes.data(), strides.data(), box.data(),
             steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
             CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  require(status == CUDA_SUCCESS, "the driver refuses a tensor map of {}, with error {}",
          to_string(view), static_cast<int>(status));
  return map;
}

}  // namespace dither::hopper
