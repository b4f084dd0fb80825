// Newton-Schulz's products on our own kernels. Matrices are dense batches in fp16, summed in fp32.
#pragma once

#include <vector>

#include "kernels/matmul/matmul.h"
#include "kernels/matmul/tiling.h"
#include "kernels/weights/weights.h"

namespace dither::kernels {

// p = alpha · op(a) op(b) + beta · addend, where at most one side is transposed. If p is symmetric,
// only one triangle's tiles are computed, and each is stored twice.
struct PolarProduct {
  In a, b;
  In addend;  // optional
  MatmulOptions options;
  // Either p is stored, and perhaps also p + shift · I,
  Out result, shifted;
  float shift = 0;
  // or it is the last, and the weights descend by muon_rate · scale · p. They are [layers, a
  // layer's matrices one below the other, columns].
  WeightUpdate weights;
  float scale = 0;

  Index depth() const { return options.transpose_a ? a.rows : a.cols; }
  Shape shape() const {
    return {a.batch, options.transpose_a ? a.cols : a.rows, options.transpose_b ? b.rows : b.cols};
  }
};

struct HopperPolarProduct : OnHopperGemm<HopperPolarProduct> {
  static constexpr const char* kName = "polar_product";
  static constexpr Source kSource{"muon", "hopper.cu"};
  PolarProduct product;
  Schedule schedule;

  Tiling tiling() const {
    return {schedule, product.shape(), product.depth(), product.options.symmetric};
  }
};

// On mma.sync, for any card.
struct AmperePolarProduct {
  static constexpr const char* kName = "polar_product";
  static constexpr Source kSource{"muon", "ampere.cu"};
  static constexpr int kSide = 128;  // of a tile
  static constexpr int kStep = 32;
  PolarProduct product;

  DITHER_PORTABLE static constexpr int tiles(int rows, int cols, bool triangle) {
    const int down = (rows + kSide - 1) / kSide;
    return triangle ? down * (down + 1) / 2 : down * ((cols + kSide - 1) / kSide);
  }
  Index tiles() const {
    const Shape shape = product.shape();
    return shape.batch * tiles(static_cast<int>(shape.rows), static_cast<int>(shape.cols),
                               product.options.symmetric);
  }
  double flops(const Cuda&) const {
    return 2.0 * kSide * kSide * static_cast<double>(tiles() * round_up(product.depth(), kStep));
  }
};

// Whole iterations in one launch, with a block for each matrix: for models so narrow that a product
// takes less time than its launch.
struct PolarChains {
  static constexpr const char* kName = "polar_chains";
  static constexpr Source kSource{"muon", "ampere.cu"};
  static constexpr int kMostChains = 6;
  static constexpr int kMostProducts = 128;  // in all
  std::vector<std::vector<PolarProduct>> chains;

  double flops(const Cuda& cuda) const {
    double sum = 0;
    for (const auto& chain : chains) {
      for (const PolarProduct& product : chain) sum += AmperePolarProduct{product}.flops(cuda);
    }
    return sum;
  }
};

void run(const Cuda& cuda, const HopperPolarProduct& args);
void run(const Cuda& cuda, const AmperePolarProduct& args);
void run(const Cuda& cuda, const PolarChains& args);

}  // namespace dither::kernels
