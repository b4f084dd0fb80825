#include "test/gpusim/cudnn/descriptors.h"

#include <algorithm>

namespace gpusim::cudnn {
namespace {

template <class Kind, class Handle>
cudnnStatus_t create(std::string_view name, Handle* handle) {
  return library_call(name, [&] {
    require(handle != nullptr, kInvalid, "the pointer for the result is null");
    *handle = Kind::create();
  });
}

template <class Kind, class Handle>
cudnnStatus_t destroy(std::string_view name, Handle handle) {
  return library_call(name, [&] { Kind::destroy(handle); });
}

Tensor dense(cudnnDataType_t type, Sides sides) {
  require(type == CUDNN_DATA_FLOAT, kUnsupported, "only fp32 is modelled");
  require(std::ranges::min(sides) > 0, kInvalid, "a side is not positive");
  return {sides, sides[1] * sides[2] * sides[3]};
}

void check_window(Pair padding, Pair stride) {
  require(std::ranges::min(padding) >= 0, kInvalid, "the padding is negative");
  require(std::ranges::min(stride) > 0, kInvalid, "a stride is not positive");
}

}  // namespace
}  // namespace gpusim::cudnn

using namespace gpusim;
using namespace gpusim::cudnn;

size_t cudnnGetVersion() { return CUDNN_VERSION; }
const char* cudnnGetErrorString(cudnnStatus_t) { return "gpusim has refused the call"; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) { return create<Contexts>(__func__, handle); }
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return destroy<Contexts>(__func__, handle); }
cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  return library_call(__func__, [&] { Contexts::get(handle).stream = streamId; });
}

#define GPUSIM_DESCRIPTOR(Name, handle)                                             \
  cudnnStatus_t cudnnCreate##Name##Descriptor(cudnn##Name##Descriptor_t*(handle)) { \
    return create<Name##s>(__func__, handle);                                       \
  }                                                                                 \
  cudnnStatus_t cudnnDestroy##Name##Descriptor(cudnn##Name##Descriptor_t handle) {  \
    return destroy<Name##s>(__func__, handle);                                      \
  }
GPUSIM_DESCRIPTOR(Tensor, tensorDesc)
GPUSIM_DESCRIPTOR(Filter, filterDesc)
GPUSIM_DESCRIPTOR(Convolution, convDesc)
GPUSIM_DESCRIPTOR(Pooling, poolingDesc)
GPUSIM_DESCRIPTOR(Activation, activationDesc)

cudnnStatus_t cudnnSetTensor4dDescriptorEx(cudnnTensorDescriptor_t tensorDesc,
                                           cudnnDataType_t dataType, int n, int c, int h, int w,
                                           int nStride, int cStride, int hStride, int wStride) {
  return library_call(__func__, [&] {
    const Tensor packed = dense(dataType, {n, c, h, w});
    require(std::min({nStride, cStride, hStride, wStride}) > 0, kInvalid,
            "a stride is not positive");
    require(int64_t{n} * nStride <= INT32_MAX, kUnsupported, "the tensor exceeds 2³¹ values");
    require(wStride == 1 && hStride == w && cStride == h * w && nStride >= packed.image_stride,
            kUnsupported, "only dense images in NCHW are modelled");
    Tensors::get(tensorDesc) = {packed.sides, nStride};
  });
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filterDesc,
                                         cudnnDataType_t dataType, cudnnTensorFormat_t format,
                                         int k, int c, int h, int w) {
  return library_call(__func__, [&] {
    require(format == CUDNN_TENSOR_NCHW, kUnsupported, "only NCHW is modelled");
    Filters::get(filterDesc) = dense(dataType, {k, c, h, w});
  });
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convDesc, int pad_h,
                                              int pad_w, int u, int v, int dilation_h,
                                              int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t computeType) {
  return library_call(__func__, [&] {
    check_window({pad_h, pad_w}, {u, v});
    require(dilation_h == 1 && dilation_w == 1 && mode == CUDNN_CROSS_CORRELATION &&
                computeType == CUDNN_DATA_FLOAT,
            kUnsupported, "only a cross-correlation in fp32 without dilation is modelled");
    Convolutions::get(convDesc) = {{pad_h, pad_w}, {u, v}};
  });
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convDesc,
                                          cudnnMathType_t mathType) {
  return library_call(__func__, [&] { Convolutions::get(convDesc).math = mathType; });
}

cudnnStatus_t cudnnSetPooling2dDescriptor(cudnnPoolingDescriptor_t poolingDesc,
                                          cudnnPoolingMode_t mode, cudnnNanPropagation_t,
                                          int windowHeight, int windowWidth, int verticalPadding,
                                          int horizontalPadding, int verticalStride,
                                          int horizontalStride) {
  return library_call(__func__, [&] {
    const Pooling pooling{mode,
                          {windowHeight, windowWidth},
                          {verticalPadding, horizontalPadding},
                          {verticalStride, horizontalStride}};
    check_window(pooling.padding, pooling.stride);
    require(std::ranges::min(pooling.size) > 0, kInvalid, "the window is empty");
    require(mode == CUDNN_POOLING_MAX || mode == CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
            kUnsupported, "only the maximum, and the mean without padding, are modelled");
    Poolings::get(poolingDesc) = pooling;
  });
}

cudnnStatus_t cudnnSetActivationDescriptor(cudnnActivationDescriptor_t activationDesc,
                                           cudnnActivationMode_t mode, cudnnNanPropagation_t,
                                           double) {
  return library_call(__func__, [&] {
    require(mode == CUDNN_ACTIVATION_RELU, kUnsupported, "only ReLU is modelled");
    Activations::get(activationDesc).set = true;
  });
}

// The graph API starts with this call, so a program that uses it gets an error that it can report.
cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t,
                                           cudnnBackendDescriptor_t*) {
  return library_call(__func__, [] { refuse(kUnsupported, "the graph API is not modelled"); });
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  return descriptor == nullptr ? CUDNN_STATUS_SUCCESS : kInvalid;
}

void cudnnGetLastErrorString(char* message, size_t max_size) {
  if (max_size > 0) *message = '\0';
}
