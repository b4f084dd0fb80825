// The passes before and after Newton-Schulz, over a weight of every layer at once. In the first two
// a block owns a slice of one matrix; in the others a thread owns a pack.
//
// All are bound by memory. For each weight, momentum moves 14 bytes, normalising 4 and applying 20.
// X is rounded to fp16 in both of the first two.
#include "kernels/core/reduce.cuh"
#include "kernels/muon/math.h"
#include "kernels/weights/descend.cuh"

namespace dither::kernels {
namespace {

constexpr int kThreadPacks = kSlice / kBlock / kPack;

// Calls visit(number, place) for each of the thread's packs of its block's slice.
template <class Visit>
__device__ void each_pack(const Shape& shape, Visit visit) {
  const Slice slice = slice_at(shape, blockIdx.x);
#pragma unroll
  for (int i = 0; i < kThreadPacks; ++i) {
    const int col = (i * kBlock + threadIdx.x) * kPack;
    if (col < slice.length)
      visit(i, Place{slice.start.batch, slice.start.row, slice.start.col + col});
  }
}

__global__ void __launch_bounds__(kBlock) muon_momentum(DITHER_ARGS MuonMomentum args) {
  const MomentumRule rule(args);
  Pack u[kThreadPacks];
  float squares = 0, gradient_squares = 0;
  // All gradients first, so that enough loads are in flight.
  each_pack(args.x, [&](int i, Place place) { u[i] = load(args.gradient.at<float>(place)); });
  each_pack(args.x, [&](int i, Place place) {
    Pack momentum = load(args.momentum.at<float>(place));
    gradient_squares += dot(u[i], u[i]);
    u[i] = make_pack([&](int j) { return rule.step(u[i][j], momentum[j]); });
    store(args.momentum.at<float>(place), momentum);
    squares += dot(u[i], u[i]);
  });
  squares = block_sum(squares);
  if (threadIdx.x == 0) args.partials.at<float>()[blockIdx.x] = squares;
  const float share = 1 / divisor(squares);
  each_pack(args.x, [&](int i, Place place) {
    store(args.x.at<half>(place), make_pack([&](int j) { return u[i][j] * share; }));
  });
  if (!args.gradient_squares) return;
  gradient_squares = block_sum<1>(gradient_squares);
  if (threadIdx.x == 0) args.gradient_squares.at<float>()[blockIdx.x] = gradient_squares;
}

__global__ void __launch_bounds__(kBlock) muon_normalise(DITHER_ARGS MuonNormalise args) {
  uint4 x[kThreadPacks];
  each_pack(args.x,
            [&](int i, Place place) { x[i] = *reinterpret_cast<uint4*>(args.x.at<half>(place)); });
  const auto slices = static_cast<unsigned>(args.partials.cols);
  const float* partials = args.partials.at<float>({0, blockIdx.x / slices});
  float squares = 0;
#pragma unroll 1
  for (unsigned i = threadIdx.x; i < slices; i += kBlock) squares += partials[i];
  const float share = divisor(partials[blockIdx.x % slices]) / divisor(block_sum(squares));
  each_pack(args.x, [&](int i, Place place) {
    const Pack values = widen<half>(x[i]);
    store(args.x.at<half>(place), make_pack([&](int j) { return values[j] * share; }));
  });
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
  WeightPack weights(args.weights, place);
  const float rate = args.weights.now().muon_rate * args.scale;
  weights.descend(make_pack([&](int i) { return rate * direction[i]; }));
}

}  // namespace

void run(const Cuda& cuda, const MuonMomentum& args) {
  require_packs(args.kName, DType::f32, {args.gradient, args.momentum});
  require_packs(args.kName, DType::f16, {args.x});
  launch(cuda, muon_momentum, args, slice_count(args.gradient));
}

void run(const Cuda& cuda, const MuonNormalise& args) {
  require_packs(args.kName, DType::f16, {args.x});
  launch(cuda, muon_normalise, args, slice_count(args.x));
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
