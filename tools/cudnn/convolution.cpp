// The layers of kernels/convolution/ on cuDNN, in NCHW.
#include <cudnn.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "kernels/convolution/cudnn.h"

namespace dither::kernels {
namespace {

constexpr float kOne = 1, kZero = 0;

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuDNN: ") + cudnnGetErrorString(status));
}

template <class Object>
auto make(cudnnStatus_t (*create)(Object**), cudnnStatus_t (*destroy)(Object*)) {
  Object* object = nullptr;
  check(create(&object));
  return std::unique_ptr<Object, decltype(destroy)>(object, destroy);
}

auto describe(const Layout& maps, Extent extent) {
  auto tensor = make(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  check(cudnnSetTensor4dDescriptorEx(tensor.get(), CUDNN_DATA_FLOAT, static_cast<int>(maps.batch),
                                     static_cast<int>(maps.rows), extent.height, extent.width,
                                     static_cast<int>(maps.batch_stride),
                                     static_cast<int>(maps.row_stride), extent.width, 1));
  return tensor;
}

// For work in which the places on a map do not matter.
auto describe(const Layout& maps) { return describe(maps, {1, static_cast<int>(maps.cols)}); }

class Layers final : public CudnnLayers {
 public:
  void run(const Cuda& cuda, const Convolve& args) override {
    const Window& window = args.window;
    const auto filters = make(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
    check(cudnnSetFilter4dDescriptor(filters.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW,
                                     static_cast<int>(args.y.rows), static_cast<int>(args.x.rows),
                                     window.size.height, window.size.width));
    const auto how = make(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
    check(cudnnSetConvolution2dDescriptor(how.get(), window.padding.height, window.padding.width,
                                          window.stride, window.stride, 1, 1,
                                          CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
    // The default allows TF32, with its 10 bits.
    check(cudnnSetConvolutionMathType(how.get(), CUDNN_FMA_MATH));
    // This algorithm takes every shape, and gives the same bits each time.
    check(cudnnConvolutionForward(on(cuda), &kOne, describe(args.x, args.extent).get(), args.x.data,
                                  filters.get(), args.filters.data, how.get(),
                                  CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, cuda.workspace,
                                  Cuda::kWorkspaceBytes, &kZero,
                                  describe(args.y, window.places(args.extent)).get(), args.y.data));
  }

  void run(const Cuda& cuda, const AddBias& args) override {
    check(cudnnAddTensor(on(cuda), &kOne, describe(args.bias).get(), args.bias.data, &kOne,
                         describe(args.y).get(), args.y.data));
  }

  void run(const Cuda& cuda, const Rectify& args) override {
    const auto how = make(cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor);
    check(cudnnSetActivationDescriptor(how.get(), CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));
    const auto y = describe(args.y);
    check(cudnnActivationForward(on(cuda), how.get(), &kOne, y.get(), args.y.data, &kZero, y.get(),
                                 args.y.data));
  }

  void run(const Cuda& cuda, const Pool& args) override {
    const Window& window = args.window;
    const auto how = make(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor);
    check(cudnnSetPooling2dDescriptor(
        how.get(),
        args.kind == Pool::Kind::max ? CUDNN_POOLING_MAX
                                     : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
        CUDNN_PROPAGATE_NAN, window.size.height, window.size.width, window.padding.height,
        window.padding.width, window.stride, window.stride));
    check(cudnnPoolingForward(on(cuda), how.get(), &kOne, describe(args.x, args.extent).get(),
                              args.x.data, &kZero,
                              describe(args.y, window.places(args.extent)).get(), args.y.data));
  }

 private:
  cudnnHandle_t on(const Cuda& cuda) const {
    check(cudnnSetStream(handle_.get(), cuda.stream));
    return handle_.get();
  }

  std::shared_ptr<cudnnContext> handle_ = make(cudnnCreate, cudnnDestroy);
};

}  // namespace

CudnnLayers* make_cudnn_layers() { return new Layers; }

}  // namespace dither::kernels
