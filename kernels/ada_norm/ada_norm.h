// The end of one residual branch and the start of the next, in one pass over the stream:
//
//   stream = x + gate · branch
//   y      = norm(stream) · (1 + scale) + shift
//
// norm is LayerNorm or RMSNorm over a row, without weights. Streams are [images, tokens, width];
// gate, scale and shift are [images, 1, width]. Without a branch there is no gate, and the stream
// is x itself.
#pragma once

#include <algorithm>

#include "kernels/core/context.h"

namespace dither::kernels {

constexpr Index kMaxNormWidth = 4096;  // on CUDA, where a block holds a row in registers

struct Norm {
  bool centred = true;  // LayerNorm, else RMSNorm
  float epsilon = 1e-5F;
};

struct AdaNorm {
  static constexpr const char* kName = "ada_norm";
  static constexpr Source kSource{"ada_norm"};
  In x, gate, branch, shift, scale;
  Out stream;  // absent without a branch
  Out y;
  Out moments;  // fp32 [images, tokens, 2]: each row's Moments; absent if no backward pass follows
  Norm norm;
};

// The gradients of shift, scale and gate are sums over an image's tokens. This kernel leaves them
// as partial sums over slabs of tokens, and ModulationGradient adds those up.
struct AdaNormBackward {
  static constexpr const char* kName = "ada_norm_backward";
  static constexpr Source kSource{"ada_norm"};
  In stream, gate, branch, scale, moments;
  In d_y;
  In d_stream;  // from the stream's later readers; absent if there are none
  Out d_x, d_branch;
  Out partials;  // fp32 [images, slabs, 3·width]: shift, scale, gate
  Norm norm;

  // Fewer mean less traffic, as long as they still make blocks for several rounds of a card.
  static Index slabs_for(const Shape& stream) {
    const Index tokens = std::max<Index>(ceil_div(stream.rows, ceil_div(1024, stream.batch)), 32);
    return ceil_div(stream.rows, tokens);
  }
  DITHER_PORTABLE int slab_tokens() const {
    return static_cast<int>(ceil_div(d_y.rows, partials.rows));
  }
};

struct ModulationGradient {
  static constexpr const char* kName = "modulation_gradient";
  static constexpr Source kSource{"ada_norm"};
  In partials;
  Out d_shift, d_scale, d_gate;
};

void run(const Cpu&, const AdaNorm& args);
void run(const Cpu&, const AdaNormBackward& args);
void run(const Cpu&, const ModulationGradient& args);
void run(const Cuda& cuda, const AdaNorm& args);
void run(const Cuda& cuda, const AdaNormBackward& args);
void run(const Cuda& cuda, const ModulationGradient& args);

}  // namespace dither::kernels
