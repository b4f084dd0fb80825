// The product that ends a residual branch, with ada_norm.h's addition, and perhaps its norm, in the
// epilogue. Matrices have a row for each token of each image; gate, shift and scale one for each
// image.
#pragma once

#include "kernels/ada_norm/ada_norm.h"
#include "kernels/matmul/tiling.h"

namespace dither::kernels {

// branch = input weightᵀ;  stream = x + gate · branch;  y = norm(stream) · (1 + scale) + shift
struct MatmulResidual : OnHopperGemm<MatmulResidual> {
  static constexpr const char* kName = "matmul_residual";
  static constexpr Source kSource{"ada_norm", "hopper.cu"};
  // A norm needs its whole row in one tile, of the wide schedule.
  static constexpr Index kMostNormWidth = Tiling::cols_of(Schedule::wide);
  In input, weight, x, gate;
  Out branch;  // absent if no backward pass follows
  Out stream;
  In shift, scale;  // these four are absent if the norm is left to AdaNorm
  Out y, moments;
  Norm norm;
  Schedule schedule;

  Tiling tiling() const { return {schedule, stream, input.cols}; }
};

void run(const Cuda& cuda, const MatmulResidual& args);

}  // namespace dither::kernels
