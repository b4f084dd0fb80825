// cuDNN's forward layers: each is checked, queued, and later computed an image at a time.
#include <algorithm>
#include <numeric>
#include <vector>

#include "test/gpusim/blas/gemm.h"
#include "test/gpusim/cudart/library.h"
#include "test/gpusim/cudnn/descriptors.h"
#include "test/gpusim/hazards/job.h"

namespace gpusim::cudnn {
namespace {

struct Operand : Tensor {
  Operand(const char* name, const Tensor& tensor, const void* data)
      : Tensor(tensor), address(address_of(data)) {
    require(sides[0] > 0, kInvalid, "the descriptor of {} was never set", name);
    check_memory(kInvalid, name, address, bytes(), sizeof(float));
  }

  uint64_t bytes() const {
    return sizeof(float) * ((sides[0] - 1) * image_stride + image_values());
  }
  uint64_t start(int64_t image) const { return address + sizeof(float) * image * image_stride; }
  const float* read(Job& job, int64_t image, int64_t count = 1) const {
    return reinterpret_cast<const float*>(
        job.read(start(image), sizeof(float) * count * image_values()));
  }
  float* write(Job& job, int64_t image) const {
    return reinterpret_cast<float*>(job.write(start(image), sizeof(float) * image_values()));
  }

  uint64_t address;
};

void require_apart(const Operand& x, const Operand& y) {
  require(x.address + x.bytes() <= y.address || y.address + y.bytes() <= x.address, kInvalid,
          "the output overlaps an input");
}

void require_scales(const void* alpha, const void* beta, float modelled_beta) {
  const std::array scales = {host_scalar(kInvalid, "alpha", alpha),
                             host_scalar(kInvalid, "beta", beta)};
  require(scales == std::array{1.0F, modelled_beta}, kUnsupported,
          "only alpha = 1 and beta = {} are modelled", modelled_beta);
}

struct Sliding {
  Pair size, padding, stride;

  void require_fit(const Tensor& x, const Tensor& y, int64_t channels) const {
    require(std::ranges::min(stride) > 0, kInvalid, "the layer's descriptor was never set");
    const auto places = [&](int i) {
      return 1 + (x.sides[2 + i] + 2 * padding[i] - size[i]) / stride[i];
    };
    require(y.sides == Sides{x.sides[0], channels, places(0), places(1)}, kInvalid,
            "y should be {} x {} x {} x {}", x.sides[0], channels, places(0), places(1));
  }

  // Calls visit(place in the window, value) for all that the window holds, but for padding.
  template <class Visit>
  void look(const Tensor& x, const float* map, int64_t p, int64_t q, const Visit& visit) const {
    for (int64_t r = 0; r < size[0]; ++r) {
      for (int64_t s = 0; s < size[1]; ++s) {
        const int64_t h = p * stride[0] + r - padding[0], w = q * stride[1] + s - padding[1];
        if (h >= 0 && h < x.sides[2] && w >= 0 && w < x.sides[3])
          visit(r * size[1] + s, map[h * x.sides[3] + w]);
      }
    }
  }
};

// Calls visit(channel, its map of x, p, q) for each channel of one image and each place of y.
template <class Visit>
void for_each_window(const Tensor& x, const float* image, const Tensor& y, const Visit& visit) {
  for (int64_t c = 0; c < x.sides[1]; ++c) {
    for (int64_t p = 0; p < y.sides[2]; ++p) {
      for (int64_t q = 0; q < y.sides[3]; ++q) visit(c, image + c * x.sides[2] * x.sides[3], p, q);
    }
  }
}

void queue(cudnnHandle_t handle, const char* name, int64_t images,
           const std::function<void(Job&, int64_t)>& compute) {
  cudaStream_t stream = Contexts::get(handle).stream;
  const auto work = [=] {
    Job job(name);
    for (int64_t image = 0; image < images; ++image) compute(job, image);
    job.finish({});
  };
  check_launch(CUDNN_STATUS_EXECUTION_FAILED, name, [&] { enqueue(stream, work); });
}

}  // namespace
}  // namespace gpusim::cudnn

using namespace gpusim;
using namespace gpusim::cudnn;

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha,
                                      cudnnTensorDescriptor_t xDesc, const void* x,
                                      cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc,
                                      cudnnConvolutionFwdAlgo_t algo, void*, size_t,
                                      const void* beta, cudnnTensorDescriptor_t yDesc, void* y) {
  return library_call(__func__, [&] {
    const Operand in("x", Tensors::get(xDesc), x), out("y", Tensors::get(yDesc), y);
    const Operand filters("w", Filters::get(wDesc), w);
    const Convolution& how = Convolutions::get(convDesc);
    const Sliding window{{filters.sides[2], filters.sides[3]}, how.padding, how.stride};
    require_scales(alpha, beta, 0);
    require(algo == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM && how.math == CUDNN_FMA_MATH,
            kUnsupported, "only the implicit GEMM without TF32 is modelled");
    require(filters.sides[1] == in.sides[1], kInvalid, "x and w differ in their channels");
    window.require_fit(in, out, filters.sides[0]);
    require_apart(in, out);
    require_apart(filters, out);
    queue(handle, "cudnnConvolutionForward", in.sides[0], [=](Job& job, int64_t image) {
      const int64_t depth = filters.image_values();
      const int64_t places = out.sides[2] * out.sides[3];
      std::vector<float> patches(places * depth);
      for_each_window(in, in.read(job, image), out, [&](auto c, auto map, auto p, auto q) {
        float* patch =
            &patches[(p * out.sides[3] + q) * depth + c * window.size[0] * window.size[1]];
        window.look(in, map, p, q, [&](int64_t i, float value) { patch[i] = value; });
      });
      gemm({.rows = places,
            .columns = out.sides[1],
            .depth = depth,
            .a = {.values = patches.data(), .transposed = true},
            .b = {filters.read(job, 0, filters.sides[0])},
            .d = out.write(job, image)});
    });
  });
}

cudnnStatus_t cudnnAddTensor(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t aDesc,
                             const void* A, const void* beta, cudnnTensorDescriptor_t cDesc,
                             void* C) {
  return library_call(__func__, [&] {
    const Operand bias("A", Tensors::get(aDesc), A), sum("C", Tensors::get(cDesc), C);
    require_scales(alpha, beta, 1);
    require(bias.sides == Sides{1, sum.sides[1], 1, 1}, kUnsupported,
            "only a bias for each channel is modelled");
    require_apart(bias, sum);
    queue(handle, "cudnnAddTensor", sum.sides[0], [=](Job& job, int64_t image) {
      const float* biases = bias.read(job, 0);
      const float* from = sum.read(job, image);
      float* to = sum.write(job, image);
      for (int64_t c = 0; c < sum.sides[1]; ++c) {
        for (int64_t i = 0; i < sum.sides[2] * sum.sides[3]; ++i) *to++ = *from++ + biases[c];
      }
    });
  });
}

cudnnStatus_t cudnnActivationForward(cudnnHandle_t handle,
                                     cudnnActivationDescriptor_t activationDesc, const void* alpha,
                                     cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                     cudnnTensorDescriptor_t yDesc, void* y) {
  return library_call(__func__, [&] {
    const Operand in("x", Tensors::get(xDesc), x), out("y", Tensors::get(yDesc), y);
    require(Activations::get(activationDesc).set, kInvalid, "the layer's descriptor was never set");
    require_scales(alpha, beta, 0);
    require(in.sides == out.sides, kInvalid, "x and y differ in their sides");
    if (x != y || in.image_stride != out.image_stride) require_apart(in, out);
    queue(handle, "cudnnActivationForward", in.sides[0], [=](Job& job, int64_t image) {
      const float* from = in.read(job, image);
      std::transform(from, from + in.image_values(), out.write(job, image),
                     [](float value) { return value < 0 ? 0 : value; });
    });
  });
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                  const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x,
                                  const void* beta, cudnnTensorDescriptor_t yDesc, void* y) {
  return library_call(__func__, [&] {
    const Operand in("x", Tensors::get(xDesc), x), out("y", Tensors::get(yDesc), y);
    const Pooling how = Poolings::get(poolingDesc);
    const Sliding window{how.size, how.padding, how.stride};
    require_scales(alpha, beta, 0);
    window.require_fit(in, out, in.sides[1]);
    require_apart(in, out);
    queue(handle, "cudnnPoolingForward", in.sides[0], [=](Job& job, int64_t image) {
      const float* from = in.read(job, image);
      float* to = out.write(job, image);
      std::vector<float> seen;
      for_each_window(in, from, out, [&](auto, auto map, auto p, auto q) {
        seen.clear();
        window.look(in, map, p, q, [&](int64_t, float value) { seen.push_back(value); });
        *to++ = how.mode == CUDNN_POOLING_MAX
                    ? std::ranges::max(seen)
                    : std::reduce(seen.begin(), seen.end()) / static_cast<float>(seen.size());
      });
    });
  });
}
