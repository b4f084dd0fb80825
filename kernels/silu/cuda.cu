// y = x · sigmoid(x), in bf16. A thread owns a pack. Bound by memory; rounds once, on the store.
#include "kernels/core/launch.cuh"
#include "kernels/silu/math.h"
#include "kernels/silu/silu.h"

namespace dither::kernels {
namespace {

__global__ void silu_forward(DITHER_ARGS Silu args) {
  Place place;
  if (!find_pack(args.x, place)) return;
  const Pack x = load(args.x.at<bf16>(place));
  store(args.y.at<bf16>(place), make_pack([&](int i) { return silu(x[i]).value; }));
}

__global__ void silu_backward(DITHER_ARGS SiluBackward args) {
  Place place;
  if (!find_pack(args.x, place)) return;
  const Pack x = load(args.x.at<bf16>(place));
  const Pack d_y = load(args.d_y.at<bf16>(place));
  store(args.d_x.at<bf16>(place), make_pack([&](int i) { return d_y[i] * silu(x[i]).slope; }));
}

}  // namespace

void run(const Cuda& cuda, const Silu& args) {
  require_packs(args.kName, DType::bf16, {args.x, args.y});
  launch_packs(cuda, silu_forward, args, args.x);
}

void run(const Cuda& cuda, const SiluBackward& args) {
  require_packs(args.kName, DType::bf16, {args.x, args.d_y, args.d_x});
  launch_packs(cuda, silu_backward, args, args.x);
}

}  // namespace dither::kernels
