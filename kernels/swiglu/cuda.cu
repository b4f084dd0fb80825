// y = value · silu(gate), in bf16, where a row of x is [value, gate]. A thread owns a pack of y and
// the two packs of x beneath it. Bound by memory: three values move for each of y's, and five in
// the backward pass, which recomputes the sigmoid. Rounds once, on each store.
#include "kernels/core/launch.cuh"
#include "kernels/swiglu/math.h"
#include "kernels/swiglu/swiglu.h"

namespace dither::kernels {
namespace {

__global__ void swiglu_forward(DITHER_ARGS Swiglu args) {
  Place place;
  if (!find_pack(args.y, place)) return;
  const Pack value = load(args.x.at<bf16>(place));
  const Pack gate = load(args.x.at<bf16>(place) + args.y.cols);
  store(args.y.at<bf16>(place), make_pack([&](int i) { return swiglu(value[i], gate[i]); }));
}

__global__ void swiglu_backward(DITHER_ARGS SwigluBackward args) {
  Place place;
  if (!find_pack(args.d_y, place)) return;
  const Pack value = load(args.x.at<bf16>(place));
  const Pack gate = load(args.x.at<bf16>(place) + args.d_y.cols);
  const Pack d_y = load(args.d_y.at<bf16>(place));
  Pack d_value, d_gate;
#pragma unroll
  for (int i = 0; i < kPack; ++i) swiglu_gradient(value[i], gate[i], d_y[i], d_value[i], d_gate[i]);
  store(args.d_x.at<bf16>(place), d_value);
  store(args.d_x.at<bf16>(place) + args.d_y.cols, d_gate);
}

}  // namespace

void run(const Cuda& cuda, const Swiglu& args) {
  require_packs(args.kName, DType::bf16, {args.x, args.y});
  launch_packs(cuda, swiglu_forward, args, args.y);
}

void run(const Cuda& cuda, const SwigluBackward& args) {
  require_packs(args.kName, DType::bf16, {args.x, args.d_y, args.d_x});
  launch_packs(cuda, swiglu_backward, args, args.d_y);
}

}  // namespace dither::kernels
