// Newton-Schulz's products on mma.sync, for cards without wgmma. products.h has the formula.
//
// A block owns a tile of 128 × 128, and a warp 64 × 32 of it. The operands pass through four stages
// of cp.async, and ldmatrix transposes those that need it. The sums then go to shared memory, where
// threads take them in packs: once as they are, and for a symmetric result once more, turned over.
//
// Bound by the tensor cores. Rounds once, to fp16, on the store; the last product not at all.
#include <algorithm>

#include "kernels/core/tile.cuh"
#include "kernels/muon/products.h"
#include "kernels/weights/descend.cuh"

namespace dither::kernels {
namespace {

constexpr int kSide = AmperePolarProduct::kSide;
constexpr int kStep = AmperePolarProduct::kStep;
constexpr int kStages = 4;
constexpr int kWarpRows = 64, kWarpCols = 32;
using Sums = WarpTile<kWarpRows, kWarpCols>;

// A product, small enough for a hundred to be a kernel's parameters. Without a result it is the
// last.
struct Link {
  const half *a, *b, *addend;
  half *result, *shifted;
  int rows, cols, depth;
  float alpha, beta, shift;
  bool transpose_a, transpose_b, symmetric;
};

struct Ending {
  WeightUpdate weights;
  float scale;
};

// kSide × kStep values of an operand, as they lie in memory: with the sum along the rows, or not.
template <bool kAlongRows>
struct Slab {
  static constexpr int kRows = kAlongRows ? kSide : kStep, kCols = kAlongRows ? kStep : kSide;
  SharedTile<kRows, kCols> tile;

  // A thread's two packs of each step's slab. Past an edge of the matrix they are zeros.
  class Feed {
   public:
    __device__ Feed(const half* matrix, int sides, int depths, int side)
        : stride_(kAlongRows ? depths : sides),
          sides_left_(sides - side - (kAlongRows ? row() : col())),
          depths_left_(depths - (kAlongRows ? col() : row())),
          next_(matrix + Index{row() + (kAlongRows ? side : 0)} * stride_ + col() +
                (kAlongRows ? 0 : side)) {}

    __device__ void load_async(Slab& slab) {
#pragma unroll
      for (int down = 0; down < kRows; down += kRows / 2) {
        const bool present =
            sides_left_ > (kAlongRows ? down : 0) && depths_left_ > (kAlongRows ? 0 : down);
        ptx::cp_async(&slab.tile.at[row() + down][col()], next_ + down * stride_, present);
      }
      next_ += kAlongRows ? kStep : kStep * stride_;
      depths_left_ -= kStep;
    }

   private:
    // Eight lanes store together. Where that is two rows, those four apart fill different banks.
    __device__ static int row() {
      const int number = threadIdx.x / (kCols / kPack);
      return kAlongRows ? number / 8 * 8 + number % 2 * 4 + number % 8 / 2 : number;
    }
    __device__ static int col() { return threadIdx.x % (kCols / kPack) * kPack; }

    int stride_, sides_left_, depths_left_;
    const half* next_;
  };

  // 16 × 16 values as four matrices. A left operand wants them side first, a right one depth first.
  template <bool kLeft>
  __device__ void read(std::uint32_t (&r)[4], int side, int depth) const {
    const int lane = lane_id(), fast = lane / 8 % 2 * 8, slow = lane / 16 * 8;
    side += kLeft ? fast : slow;
    depth += kLeft ? slow : fast;
    if constexpr (kAlongRows) {
      ptx::ldmatrix(r, &tile.at[side + lane % 8][depth]);
    } else {
      ptx::ldmatrix_transposed(r, &tile.at[depth + lane % 8][side]);
    }
  }
};

// A tile of fp32 sums. The two halves of each pack lie apart, so that neighbouring threads' reads
// are neighbours. The rows' length keeps the writes of either direction in different banks.
template <bool kTurned>
struct Spread {
  static constexpr int kHalf = kSide / 2 + 4;
  alignas(16) float at[kSide][kTurned ? 132 : 136];

  __device__ float& value(int row, int col) {
    return at[row][col % kPack / 4 * kHalf + col / kPack * 4 + col % 4];
  }
  __device__ void write(Sums& sums, int first_row, int first_col) {
    sums.each([&](float sum, int slot, int part) {
      const int row = first_row + sums.row_of(slot), col = first_col + sums.col_of(part);
      if constexpr (kTurned) {
        value(col, row) = sum;
      } else if (part % 2 == 0) {
        ptx::store_shared(&value(row, col), {sum, sums(slot, part + 1)});
      }
    });
  }
  __device__ Pack pack(int row, int col) {
    const float4 a = *reinterpret_cast<float4*>(&value(row, col));
    const float4 b = *reinterpret_cast<float4*>(&value(row, col + 4));
    return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
  }
};

struct Storage {
  alignas(16) std::byte bytes[kStages * 2 * sizeof(Slab<true>)];

  // The stages and the sums take turns in it.
  template <class T>
  __device__ T& as() {
    static_assert(sizeof(T) <= sizeof bytes);
    return *reinterpret_cast<T*>(bytes);
  }
};

struct Tile {
  const Link& link;
  const Ending& ending;
  int matrix, row, col;

  __device__ static int warp_row() { return warp_id() / (kSide / kWarpCols) * kWarpRows; }
  __device__ static int warp_col() { return warp_id() % (kSide / kWarpCols) * kWarpCols; }

  template <bool kTransposeA, bool kTransposeB>
  __device__ void multiply(Sums& sums) const {
    struct Stage {
      Slab<!kTransposeA> a;
      Slab<kTransposeB> b;
    };
    auto& stages = shared_storage<Storage>().as<Stage[kStages]>();
    const int depth = link.depth;
    typename Slab<!kTransposeA>::Feed a(link.a + Index{matrix} * link.rows * depth, link.rows,
                                        depth, row);
    typename Slab<kTransposeB>::Feed b(link.b + Index{matrix} * link.cols * depth, link.cols, depth,
                                       col);
    const auto fetch = [&](unsigned step) {
      if (step * kStep < depth) {
        a.load_async(stages[step % kStages].a);
        b.load_async(stages[step % kStages].b);
      }
      ptx::cp_async_commit();
    };
#pragma unroll 1
    for (int step = 0; step < kStages - 1; ++step) fetch(step);
#pragma unroll 1
    for (unsigned step = 0; step * kStep < depth; ++step) {
      ptx::cp_async_wait<kStages - 2>();
      __syncthreads();  // this stage is full, and every warp has left the one before
      fetch(step + kStages - 1);
      const Stage& stage = stages[step % kStages];
#pragma unroll
      for (int k = 0; k < kStep; k += 16) {
        std::uint32_t right[kWarpCols / 16][4];
#pragma unroll
        for (int n = 0; n < kWarpCols / 16; ++n)
          stage.b.template read<false>(right[n], warp_col() + 16 * n, k);
#pragma unroll
        for (int m = 0; m < kWarpRows / 16; ++m) {
          std::uint32_t left[4];
          stage.a.template read<true>(left, warp_row() + 16 * m, k);
#pragma unroll
          for (int n = 0; n < kWarpCols / 8; ++n) {
            ptx::mma<half>(sums.at[m][n], left, right[n / 2][n % 2 * 2],
                           right[n / 2][n % 2 * 2 + 1]);
          }
        }
      }
    }
  }

  __device__ void finish_pack(Pack p, int r, int c) const {
    const Index offset = (Index{matrix} * link.rows + r) * link.cols + c;
    const Pack addend = link.addend ? load(link.addend + offset) : Pack{};
    p = make_pack([&](int i) { return link.alpha * p[i] + link.beta * addend[i]; });
    if (link.result == nullptr) {
      const int matrices = static_cast<int>(ending.weights.master.rows) / link.rows;
      WeightPack weights(ending.weights, {matrix / matrices, matrix % matrices * link.rows + r, c});
      const float rate = ending.weights.now().muon_rate * ending.scale;
      weights.descend(make_pack([&](int i) { return rate * p[i]; }));
      return;
    }
    store(link.result + offset, p);
    if (link.shifted == nullptr) return;
    store(link.shifted + offset,
          make_pack([&](int i) { return p[i] + (c + i == r ? link.shift : 0); }));
  }

  template <bool kTurned>
  __device__ void finish(Sums& sums) const {
    auto& spread = shared_storage<Storage>().as<Spread<kTurned>>();
    __syncthreads();  // every warp has left what was there before
    spread.write(sums, warp_row(), warp_col());
    __syncthreads();
    constexpr int kPacks = kSide / kPack;
    const int first_row = kTurned ? col : row, first_col = kTurned ? row : col;
    const int c = threadIdx.x % kPacks * kPack;
    if (first_col + c >= link.cols) return;
#pragma unroll 1
    for (int r = threadIdx.x / kPacks; r < min(kSide, link.rows - first_row);
         r += kBlock / kPacks) {
      finish_pack(spread.pack(r, c), first_row + r, first_col + c);
    }
  }
};

__device__ int tiles_of(const Link& link) {
  return AmperePolarProduct::tiles(link.rows, link.cols, link.symmetric);
}

__device__ void compute_tile(const Link& link, const Ending& ending, int matrix, int number) {
  const int across = (link.cols + kSide - 1) / kSide;
  int row = 0;
#pragma unroll 1
  for (int length; number >= (length = link.symmetric ? row + 1 : across); ++row) number -= length;
  const Tile tile{link, ending, matrix, row * kSide, number * kSide};
  Sums sums;
  link.transpose_a   ? tile.multiply<true, false>(sums)
  : link.transpose_b ? tile.multiply<false, true>(sums)
                     : tile.multiply<false, false>(sums);
  tile.finish<false>(sums);
  if (link.symmetric && row != number) tile.finish<true>(sums);
}

struct OneProduct {
  Link link;
  Ending ending;
};

__global__ void __launch_bounds__(kBlock, 2) polar_product(DITHER_ARGS OneProduct params) {
  const unsigned tiles = tiles_of(params.link);
  compute_tile(params.link, params.ending, blockIdx.x / tiles, blockIdx.x % tiles);
}

struct Chains {
  struct Chain {
    int first_link, end_link, matrices;
    Ending ending;
  };
  Chain chains[PolarChains::kMostChains];
  Link links[PolarChains::kMostProducts];
};

// A block reads only what it has written itself, so its own barrier orders the products.
__global__ void __launch_bounds__(kBlock) polar_chains(DITHER_ARGS Chains params) {
  const Chains::Chain* chain = params.chains;
  int matrix = blockIdx.x;
#pragma unroll 1
  while (matrix >= chain->matrices) matrix -= chain++->matrices;
#pragma unroll 1
  for (int i = chain->first_link; i < chain->end_link; ++i) {
#pragma unroll 1
    for (int tile = 0; tile < tiles_of(params.links[i]); ++tile) {
      compute_tile(params.links[i], chain->ending, matrix, tile);
      __syncthreads();
    }
  }
}

Link link_of(const PolarProduct& p) {
  require_packs(AmperePolarProduct::kName, DType::f16, {p.a, p.b, p.addend, p.result, p.shifted});
  require_weights(AmperePolarProduct::kName, p.weights);
  const Shape shape = p.shape();
  return {p.a.at<half>(),
          p.b.at<half>(),
          p.addend.at<half>(),
          p.result.at<half>(),
          p.shifted.at<half>(),
          static_cast<int>(shape.rows),
          static_cast<int>(shape.cols),
          static_cast<int>(p.depth()),
          p.options.alpha,
          p.options.beta,
          p.shift,
          p.options.transpose_a,
          p.options.transpose_b,
          p.options.symmetric};
}

}  // namespace

void run(const Cuda& cuda, const AmperePolarProduct& args) {
  const PolarProduct& p = args.product;
  launch(cuda, args.kName, polar_product, OneProduct{link_of(p), {p.weights, p.scale}},
         args.tiles(), kBlock, sizeof(Storage));
}

void run(const Cuda& cuda, const PolarChains& args) {
  Chains params{};
  Chains::Chain* chain = params.chains;
  int links = 0, blocks = 0;
  require_that(args.kName, args.chains.size() <= args.kMostChains, "too many kinds of weights");
  for (const std::vector<PolarProduct>& products : args.chains) {
    const int end = links + static_cast<int>(products.size());
    require_that(args.kName, end <= args.kMostProducts, "too many products");
    std::ranges::transform(products, params.links + links, link_of);
    const PolarProduct& last = products.back();
    *chain = {links, end, static_cast<int>(last.a.batch), {last.weights, last.scale}};
    blocks += chain++->matrices;
    links = end;
  }
  launch(cuda, args.kName, polar_chains, params, blocks, kBlock, sizeof(Storage));
}

}  // namespace dither::kernels
