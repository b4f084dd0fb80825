// stream = x + gate · branch;  y = norm(stream) · (1 + scale) + shift
//
// A thread owns a row. It walks along it once to add and to sum, and again to normalise.
//
// Bound by sectors: a warp's lanes are a row apart, so each gets 2 bytes of the 32 that it touches.
#include "kernels/ada_norm/ladder/row.cuh"

namespace dither::kernels::ladder {
namespace {

__global__ void normalise(DITHER_ARGS AdaNorm args) {
  const Row<1> row{args};
  if (!row.exists()) return;
  double sum = 0, squares = 0;  // one long chain in fp32 would lose digits
  for (int col = 0; col < args.x.cols; ++col) {
    const float value = row.add_value(col);
    sum += value;
    squares += value * value;
  }
  const Moments moments = row.moments(sum, squares);
  for (int col = 0; col < args.x.cols; ++col) row.finish_value(col, row.stream()[col], moments);
}

}  // namespace

void thread_per_row(const Cuda& cuda, const AdaNorm& args) {
  launch_rows<1>(cuda, normalise, args);
}

}  // namespace dither::kernels::ladder
