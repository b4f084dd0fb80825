// A lane moves eight values at a time, the most that one instruction can: 512 bytes for the warp.
//
// Bound by memory, but it asks for eight rows' bytes where four would do. One is the stream, which
// it has just written.
#include "kernels/ada_norm/ladder/row.cuh"

namespace dither::kernels::ladder {
namespace {

__global__ void normalise(DITHER_ARGS AdaNorm args) {
  const Row<kWarp> row{args};
  if (!row.exists()) return;
  float sum = 0, squares = 0;
  for (int col = lane_id() * kPack; col < args.x.cols; col += kWarp * kPack) {
    const Pack values = widen<bf16>(row.add_pack(col));
    sum += total(values);
    squares += dot(values, values);
  }
  const Moments moments = row.moments(sum, squares);
  for (int col = lane_id() * kPack; col < args.x.cols; col += kWarp * kPack) {
    row.finish_pack(col, load(row.stream() + col), moments);
  }
}

}  // namespace

void packs(const Cuda& cuda, const AdaNorm& args) { launch_rows<kWarp>(cuda, normalise, args); }

}  // namespace dither::kernels::ladder
