// cuDNN runs these layers on a GPU. It is reached through a library of ours, built from
// tools/cudnn/convolution.cpp and loaded on first use, so that `dither` starts without cuDNN.
#pragma once

#include "kernels/convolution/convolution.h"

namespace dither::kernels {

class CudnnLayers {
 public:
  virtual ~CudnnLayers() = default;
  virtual void run(const Cuda& cuda, const Convolve& args) = 0;
  virtual void run(const Cuda& cuda, const AddBias& args) = 0;
  virtual void run(const Cuda& cuda, const Rectify& args) = 0;
  virtual void run(const Cuda& cuda, const Pool& args) = 0;
};

// The library's one entry. Everything in it throws on failure.
extern "C" CudnnLayers* make_cudnn_layers();

// Whether the library loads. This needs no GPU.
bool has_cudnn();
// For the open GPU. The first call must come outside a graph's capture.
CudnnLayers& cudnn_layers();

}  // namespace dither::kernels
