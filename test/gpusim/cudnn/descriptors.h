// What cuDNN's opaque objects hold here. Only fp32 in four dimensions is modelled.
#pragma once

#include <cudnn.h>

#include <array>
#include <functional>

#include "test/gpusim/cudart/handles.h"

namespace gpusim::cudnn {

constexpr auto kBad = CUDNN_STATUS_BAD_PARAM;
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
  bool operator==(const Tensor&) const = default;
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

using Contexts = Handles<cudnnHandle_t, Context, kBad>;
using Tensors = Handles<cudnnTensorDescriptor_t, Tensor, kBad>;
using Filters = Handles<cudnnFilterDescriptor_t, Tensor, kBad>;
using Convolutions = Handles<cudnnConvolutionDescriptor_t, Convolution, kBad>;
using Poolings = Handles<cudnnPoolingDescriptor_t, Pooling, kBad>;
using Activations = Handles<cudnnActivationDescriptor_t, Activation, kBad>;

// Locks, runs the body of an entry point, and turns a refusal into the result.
cudnnStatus_t library_call(std::string_view name, const std::function<void()>& body);

}  // namespace gpusim::cudnn
