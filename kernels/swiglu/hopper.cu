// SwiGLU and its gradient as epilogues of the Hopper GEMM.
//
// Forward, the boxes of the weight alternate between its two halves, so a lane has each value
// beside its gate. The gate is rounded before it is used, since the backward pass divides it out of
// y again. The value and d_y are never rounded.
#include "kernels/matmul/main_loop.cuh"
#include "kernels/swiglu/hopper.h"
#include "kernels/swiglu/math.h"

namespace dither::kernels {
namespace {

using namespace hopper;

struct Activate {
  static constexpr int kInputs = 0;
  TensorMap y, gate;
  int width;
  bool keeps_gate;

  __device__ int row_of_b(int col) const {
    return col / (2 * kBox) * kBox + col / kBox % 2 * width;
  }

  __device__ void operator()(Piece* sums, Corner at, PieceWriter& io) const {
    Piece& values = sums[0];
    const Packed gates = sums[1].rounded();
    at.col /= 2;
    if (keeps_gate) io.write(gate, at, gates);
    each_pair([&](int pair, int) {
      const float2 g = gates.widened(pair);
      values[pair] = {swiglu(values[pair].x, off_zero(g.x)), swiglu(values[pair].y, off_zero(g.y))};
    });
    io.write(y, at, values.rounded());
  }
};

struct Differentiate {
  static constexpr int kInputs = 2;
  TensorMap inputs[kInputs];  // y and the gate
  TensorMap d_value, d_gate;

  __device__ bool reads() const { return true; }

  template <class Io>
  __device__ void operator()(Piece* sums, Corner at, Io& io) const {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      Packed saved[kInputs], d_values, d_gates;
      io.read(saved);
      each_pair([&](int pair, int) {
        const float2 y = saved[0].widened(pair), gate = saved[1].widened(pair);
        float2 d_v, d_g;
        swiglu_gradient_from_result(y.x, off_zero(gate.x), sums[i][pair].x, d_v.x, d_g.x);
        swiglu_gradient_from_result(y.y, off_zero(gate.y), sums[i][pair].y, d_v.y, d_g.y);
        d_values[pair] = round_pair<bf16>(d_v.x, d_v.y);
        d_gates[pair] = round_pair<bf16>(d_g.x, d_g.y);
      });
      io.write(d_value, at.moved(0, i * kBox), d_values);
      io.write(d_gate, at.moved(0, i * kBox), d_gates);
    }
  }
};

}  // namespace

void run(const Cuda& cuda, const MatmulSwiglu& args) {
  require_packs(args.kName, DType::bf16, {args.y, args.gate});
  require_that(args.kName, args.y.cols % kBox == 0, "the width is not a multiple of 64");
  launch_gemm<Factors<bf16, false, true>>(
      cuda, args.kName, args.tiling(), args.x, args.weight,
      Activate{map_pieces(args.y), map_pieces(args.gate), static_cast<int>(args.y.cols),
               static_cast<bool>(args.gate)});
}

void run(const Cuda& cuda, const MatmulSwigluBackward& args) {
  require_packs(args.kName, DType::bf16, {args.y, args.gate, args.d_value, args.d_gate});
  launch_gemm<Factors<bf16, false, false>>(
      cuda, args.kName, args.tiling(), args.d_out, args.weight,
      Differentiate{{map_pieces(args.y), map_pieces(args.gate)},
                    map_pieces(args.d_value),
                    map_pieces(args.d_gate)});
}

}  // namespace dither::kernels
