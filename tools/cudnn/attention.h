// cuDNN's attention, on our layout. It is a library of its own, loaded by `bench kernels` alone, so
// that `dither` builds and starts without cuDNN.
#pragma once

#include "kernels/core/context.h"

namespace dither {

class CudnnAttention {
 public:
  // As in kernels/attention/attention.h.
  struct Operands {
    void *qkv, *out, *log_sums, *d_out, *d_qkv;
  };

  virtual ~CudnnAttention() = default;
  virtual Index workspace_bytes() const = 0;
  virtual void forward(const Operands& operands, void* workspace) = 0;
  virtual void backward(const Operands& operands, void* workspace) = 0;
};

// `out` is [images, tokens, width]. The caller owns the result. Everything throws on failure.
extern "C" CudnnAttention* make_cudnn_attention(const Cuda& cuda, const Shape& out, Index head_dim);

}  // namespace dither
