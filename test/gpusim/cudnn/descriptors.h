// What cuDNN's opaque objects hold here. Only fp32 in four dimensions is modelled.
#pragma once

#include <cudnn.h>

#include <array>

#include "test/gpusim/cudart/api.h"
#include "test/gpusim/cudart/handles.h"

namespace gpusim::cudnn {

constexpr auto kInvalid = CUDNN_STATUS_BAD_PARAM;
constexpr auto kUnsupported = CUDNN_STATUS_NOT_SUPPORTED;

using Sides = std::array<int64_t, 4>;  // N, C, H and W; or a filter's K, C, R and S
using Pair = std::array<int64_t, 2>;   // down and across

struct Context {
  cudaStream_t stream = nullptr;
};

// Each image is dense, and the images may lie apart.
struct Tensor {
  Sides sides{};
  int64_t image_stride = 0;

  int64_t image_values() const { return sides[1] * sides[2] * sides[3]; }
};

struct Convolution {
  Pair padding{}, stride{};
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

struct Pooling {
  cudnnPoolingMode_t mode = CUDNN_POOLING_MAX;
  Pair size{}, padding{}, stride{};
};

struct Activation {
  bool set = false;
};

using Contexts = Handles<cudnnHandle_t, Context, kInvalid>;
using Tensors = Handles<cudnnTensorDescriptor_t, Tensor, kInvalid>;
using Filters = Handles<cudnnFilterDescriptor_t, Tensor, kInvalid>;
using Convolutions = Handles<cudnnConvolutionDescriptor_t, Convolution, kInvalid>;
using Poolings = Handles<cudnnPoolingDescriptor_t, Pooling, kInvalid>;
using Activations = Handles<cudnnActivationDescriptor_t, Activation, kInvalid>;

inline constexpr auto& library_call = locked_call<cudnnStatus_t>;

}  // namespace gpusim::cudnn
