// A lane keeps its packs between the two passes. Registers cannot be indexed, so the loops are
// unrolled for the widest row.
//
// Bound by memory. Every row still loads its image's gate, shift and scale, and the registers of
// the widest row leave room for fewer warps. ../cuda.cu sees to both.
#include "kernels/ada_norm/ladder/row.cuh"

namespace dither::kernels::ladder {
namespace {

constexpr int kMostPacks = kMaxNormWidth / kPack / kWarp;

__global__ void __launch_bounds__(kBlock) normalise(DITHER_ARGS AdaNorm args) {
  const Row<kWarp> row{args};
  if (!row.exists()) return;
  const auto col_of = [](int i) { return (i * kWarp + lane_id()) * kPack; };
  uint4 kept[kMostPacks];
  float sum = 0, squares = 0;
#pragma unroll
  for (int i = 0; i < kMostPacks; ++i) {
    if (col_of(i) >= args.x.cols) break;
    kept[i] = row.add_pack(col_of(i));
    const Pack values = widen<bf16>(kept[i]);
    sum += total(values);
    squares += dot(values, values);
  }
  const Moments moments = row.moments(sum, squares);
#pragma unroll
  for (int i = 0; i < kMostPacks; ++i) {
    if (col_of(i) >= args.x.cols) break;
    row.finish_pack(col_of(i), widen<bf16>(kept[i]), moments);
  }
}

}  // namespace

void row_in_registers(const Cuda& cuda, const AdaNorm& args) {
  launch_rows<kWarp>(cuda, normalise, args);
}

}  // namespace dither::kernels::ladder
