// The passes before and after Newton-Schulz, over a weight of every layer at once. In the first a
// block owns a slice of one matrix; in the others a thread owns a pack.
//
// All are bound by memory. For each weight, momentum moves 12 bytes, normalising 10 and applying
// 20. X is rounded to fp16 only once its norm is 1.
#include "kernels/core/reduce.cuh"
#include "kernels/muon/math.h"
#include "kernels/weights/descend.cuh"

namespace dither::kernels {
namespace {

__device__ Pack with_momentum(const Pack& gradient, const Pack& momentum, float beta) {
  return make_pack([&](int i) { return kernels::with_momentum(gradient[i], momentum[i], beta); });
}

__global__ void muon_momentum(DITHER_ARGS MuonMomentum args) {
  sum_slice(args.gradient, args.partials, [&](Place place) {
    const Pack gradient = load(args.gradient.at<float>(place));
    const Pack momentum = with_momentum(gradient, load(args.momentum.at<float>(place)), args.beta);
    store(args.momentum.at<float>(place), momentum);
    const Pack u = with_momentum(gradient, momentum, args.beta);
    return dot(u, u);
  });
}

__global__ void muon_normalise(DITHER_ARGS MuonNormalise args) {
  Place place;
  if (!find_pack(args.x, place)) return;
  const Pack u = with_momentum(load(args.gradient.at<float>(place)),
                               load(args.momentum.at<float>(place)), args.beta);
  const float share = inverse_norm(args, place);
  store(args.x.at<half>(place), make_pack([&](int i) { return u[i] * share; }));
}

__global__ void add_diagonal(DITHER_ARGS AddDiagonal args) {
  Place place;
  if (!find_pack(args.x, place)) return;
  const Pack x = load(args.x.at<half>(place));
  store(args.result.at<half>(place),
        make_pack([&](int i) { return x[i] + (place.col + i == place.row ? args.value : 0); }));
}

__global__ void muon_apply(DITHER_ARGS MuonApply args) {
  Place place;
  if (!find_pack(args.direction, place)) return;
  const Pack direction = load(args.direction.at<half>(place));
  const WeightPack weights(args.weights, place);
  const float rate = args.weights.now().muon_rate * args.scale;
  weights.descend(make_pack([&](int i) { return rate * direction[i]; }));
}

}  // namespace

void run(const Cuda& cuda, const MuonMomentum& args) {
  require_packs(args.kName, DType::f32, {args.gradient, args.momentum});
  launch(cuda, muon_momentum, args, slice_count(args.gradient));
}

void run(const Cuda& cuda, const MuonNormalise& args) {
  require_packs(args.kName, DType::f32, {args.gradient, args.momentum});
  require_packs(args.kName, DType::f16, {args.x});
  launch_packs(cuda, muon_normalise, args, args.x);
}

void run(const Cuda& cuda, const AddDiagonal& args) {
  require_packs(args.kName, DType::f16, {args.x, args.result});
  launch_packs(cuda, add_diagonal, args, args.x);
}

void run(const Cuda& cuda, const MuonApply& args) {
  require_packs(args.kName, DType::f16, {args.direction});
  require_weights(args.kName, args.weights);
  launch_packs(cuda, muon_apply, args, args.direction);
}

}  // namespace dither::kernels
