// A warp owns a row, and neighbouring lanes take neighbouring values, so no sector is wasted. Five
// shuffles add up the lanes' sums.
//
// Bound by instructions: each moves only 64 bytes, too few to keep the memory busy.
#include "kernels/ada_norm/ladder/row.cuh"

namespace dither::kernels::ladder {
namespace {

__global__ void normalise(DITHER_ARGS AdaNorm args) {
  const Row<kWarp> row{args};
  if (!row.exists()) return;
  float sum = 0, squares = 0;
  for (int col = lane_id(); col < args.x.cols; col += kWarp) {
    const float value = row.add_value(col);
    sum += value;
    squares += value * value;
  }
  const Moments moments = row.moments(sum, squares);
  for (int col = lane_id(); col < args.x.cols; col += kWarp) {
    row.finish_value(col, row.stream()[col], moments);
  }
}

}  // namespace

void warp_per_row(const Cuda& cuda, const AdaNorm& args) {
  launch_rows<kWarp>(cuda, normalise, args);
}

}  // namespace dither::kernels::ladder
