// How the Hopper GEMM cuts a product into tiles. A cluster's tile is always 256 rows, half for each
// of its blocks, which share the loads of b.
#pragma once

#include "kernels/core/context.h"

namespace dither::kernels {

enum class Schedule {
  // Tiles of 128 columns. Each warpgroup takes every other tile, so one's epilogue runs behind the
  // other's main loop.
  turns,
  // Tiles of 256 columns, which both warpgroups share. It loads a quarter less for each product,
  // and its tensor cores wait during the epilogue.
  wide,
};

struct Tiling {
  static constexpr int kRows = 256;
  static constexpr int kStep = 64;  // of the sum, in a stage of the pipeline

  Schedule schedule;
  Shape result;
  Index depth;
  bool triangle = false;  // only the squares of kRows on and below the diagonal
  Index parts = 1;        // above 1, the result is a batch of partial sums over parts of the depth

  DITHER_PORTABLE static constexpr int cols_of(Schedule of) {
    return of == Schedule::wide ? 256 : 128;
  }
  Index tiles_down() const { return ceil_div(result.rows, kRows); }
  Index tiles_across() const { return ceil_div(result.cols, cols_of(schedule)); }
  Index tiles_per_matrix() const {
    if (!triangle) return tiles_down() * tiles_across();
    return tiles_down() * (tiles_down() + 1) / 2 * (kRows / cols_of(schedule));
  }
  Index tiles() const { return result.batch * tiles_per_matrix(); }
  Index steps() const { return ceil_div(depth, kStep * parts); }

  double flops() const {
    return 2.0 * kRows * cols_of(schedule) * kStep * static_cast<double>(tiles() * steps());
  }
  double needed_flops() const {
    const Index sums = result.elements() / parts;
    return 2 * static_cast<double>(sums) * static_cast<double>(depth);
  }
};

// What the arguments of all kernels on that GEMM have in common. Args::tiling() describes the
// product.
template <class Args>
struct OnHopperGemm {
  double flops(const Cuda&) const { return self().tiling().flops(); }
  double needed_flops() const { return self().tiling().needed_flops(); }

 private:
  const Args& self() const { return static_cast<const Args&>(*this); }
};

}  // namespace dither::kernels
