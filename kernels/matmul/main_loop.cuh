// The Hopper GEMM: epilogue(a · b) for a batch of 16-bit matrices, summed in fp32.
//
// Two blocks form a cluster, and work through tiles of 256 rows. In each block one thread has TMA
// fill a ring of stages, each 64 deep: the block's own rows of a, and half of b, which lands in
// both blocks. Two warpgroups multiply. A warp ends with four pieces of 16 × 64 sums, and gives
// them to the epilogue, which decides what is stored and where it is rounded. tiling.h has the
// schedules.
//
// Bound by the tensor cores from a depth of about 512, and by memory below that. Any size works,
// since TMA reads zeros past an edge.
//
// An epilogue is a struct with
//   kInputs, inputs[], reads()   tensor maps of the matrices that it reads at the result's places
//   operator()(sums, at, io)     called for each two pieces that lie side by side
//   finish_rows(sums, at, io)    optional: called after that, for all four of a wide tile
//   row_of_b(col)                optional: where the box of b for these 64 columns starts
#pragma once

#include "kernels/core/hopper/roles.cuh"
#include "kernels/core/hopper/staging.cuh"
#include "kernels/core/hopper/wgmma.cuh"
#include "kernels/matmul/tiling.h"

namespace dither::hopper {

using kernels::Schedule;
using kernels::Tiling;

// The operands' type, and how they lie: as they are multiplied, or transposed.
template <class T, bool kTransposeA, bool kTransposeB>
struct Factors {
  using Type = T;
  static constexpr Sum kA = kTransposeA ? Sum::down_columns : Sum::along_rows;
  static constexpr Sum kB = kTransposeB ? Sum::along_rows : Sum::down_columns;
};

constexpr int kWarpPieces = 4;
constexpr int kBlockRows = Tiling::kRows / kPair;

// Finds the tiles of one cluster.
struct TileOrder {
  // Tiles that run at the same time share this many rows of tiles, so both operands are reused in
  // L2.
  static constexpr unsigned kBand = 8;

  unsigned count, per_matrix, down, across;
  int steps;
  bool triangle, in_parts;

  struct Tile {
    Corner corner;  // of this block's rows
    int operands;   // their place in the batch
    int first_step;
  };

  explicit TileOrder(const Tiling& tiling)
      : count(tiling.tiles()),
        per_matrix(tiling.tiles_per_matrix()),
        down(tiling.tiles_down()),
        across(tiling.tiles_across()),
        steps(tiling.steps()),
        triangle(tiling.triangle),
        in_parts(tiling.parts > 1) {}

  __device__ static unsigned first() { return blockIdx.x / kPair; }
  __device__ static unsigned stride() { return gridDim.x / kPair; }

  template <int kCols>
  __device__ Tile at(unsigned number) const {
    // From the last row to the first. The kernels between products go the other way, so each starts
    // on what the one before it has left in L2.
    number = count - 1 - number;
    const int batch = number / per_matrix;
    unsigned row = 0, col = number % per_matrix;
    if (triangle) {
      constexpr unsigned kPerSquare = Tiling::kRows / kCols;
#pragma unroll 1
      while (col >= (row + 1) * kPerSquare) col -= ++row * kPerSquare;
    } else {
      const unsigned band = col / (kBand * across) * kBand, within = col - band * across;
      const unsigned height = min(kBand, down - band);
      row = band + within % height;
      col = within / height;
    }
    return {{batch, static_cast<int>(row) * Tiling::kRows + block_rank() * kBlockRows,
             static_cast<int>(col) * kCols},
            in_parts ? 0 : batch,
            in_parts ? batch * steps : 0};
  }
};

// A place in the ring of stages.
template <int kStages>
struct Ring {
  int stage = 0, lap = 0;

  __device__ void advance() {
    if (++stage == kStages) stage = 0, ++lap;
  }
  __device__ void skip(unsigned steps) {
    lap += (stage + steps) / kStages;
    stage = (stage + steps) % kStages;
  }
};

template <Schedule kSchedule, class Form, class Epilogue>
struct Gemm {
  static constexpr bool kTurns = kSchedule == Schedule::turns;
  static constexpr int kCols = Tiling::cols_of(kSchedule);
  static constexpr int kInputs = Epilogue::kInputs;

  struct Params {
    TensorMap a, b;
    Epilogue epilogue;
    TileOrder order;
  };

  struct Stage {
    Box a[kBlockRows / kBox], b[kCols / kBox];
  };
  using Staging = PieceBox[kConsumerWarps][PieceWriter::kBoxes + kInputs];
  static constexpr int kStages = (kSharedBytes - sizeof(Staging) - 1024) / sizeof(Stage);

  struct Storage {
    Stage stages[kStages];
    Staging staging;
    Handover handovers[kStages];
    Barrier turn[kConsumers], inputs_landed[kConsumerWarps];

    __device__ void init_barriers() {
      for (Handover& stage : handovers) stage.init(kPair * (kTurns ? 1 : kConsumers));
      for (Barrier& barrier : turn) barrier.init(kGroupWarps);
      for (Barrier& barrier : inputs_landed) barrier.init(1);
    }
  };

  template <Sum kSum>
  __device__ static Corner box_corner(int batch, int side, int depth) {
    return kSum == Sum::along_rows ? Corner{batch, side, depth} : Corner{batch, depth, side};
  }

  __device__ static void produce(const Params& params, Storage& shared) {
    const TileOrder& order = params.order;
    Ring<kStages> ring;
    for (unsigned number = order.first(); number < order.count; number += order.stride()) {
      const TileOrder::Tile tile = order.at<kCols>(number);
#pragma unroll 1
      for (int step = 0; step < order.steps; ++step, ring.advance()) {
        const int depth = (tile.first_step + step) * kBox;
        Stage& stage = shared.stages[ring.stage];
        Handover& handover = shared.handovers[ring.stage];
        handover.claim(ring.lap, sizeof stage);
#pragma unroll
        for (int i = 0; i < kBlockRows / kBox; ++i) {
          load_box(&stage.a[i], params.a,
                   box_corner<Form::kA>(tile.operands, tile.corner.row + i * kBox, depth),
                   handover.full);
        }
#pragma unroll
        for (int pair = 0; pair < kCols / kBox; pair += kPair) {
          const int i = pair + block_rank();
          int side = tile.corner.col + i * kBox;
          if constexpr (requires { params.epilogue.row_of_b(side); }) {
            side = params.epilogue.row_of_b(side);
          }
          load_box_for_pair(&stage.b[i], params.b, box_corner<Form::kB>(tile.operands, side, depth),
                            handover.full);
        }
      }
    }
  }

  // Leaves the last step running, and returns its stage.
  __device__ static int multiply(Piece (&sums)[kWarpPieces], Storage& shared, Ring<kStages>& ring,
                                 int steps, int warp) {
    const auto start_step = [&] {
      const int number = ring.stage;
      const Stage& stage = shared.stages[number];
      const Operand<Form::kB> b(stage.b);
      shared.handovers[number].full.wait(ring.lap);
      begin_products(sums);
      if constexpr (kTurns) {
        add_product<2, typename Form::Type>(sums, Operand<Form::kA>(&stage.a[0]), b);
        add_product<2, typename Form::Type>(sums + 2, Operand<Form::kA>(&stage.a[1]), b);
      } else {
        add_product<4, typename Form::Type>(sums, Operand<Form::kA>(&stage.a[warp / kGroupWarps]),
                                            b);
      }
      commit_products();
      ring.advance();
      return number;
    };
    int running = start_step();
#pragma unroll 1
    for (int step = 1; step < steps; ++step) {
      const int next = start_step();
      wait_for_products<1>();
      release_in_pair(shared.handovers[running], warp);
      running = next;
    }
    return running;
  }

  // What an epilogue reads and writes through.
  struct Io : PieceWriter {
    PieceReader<kInputs> reader;
    Corner first;
    int taken;

    __device__ Corner corner(int piece) const {
      return kTurns ? first.moved(piece / 2 * kBox, piece % 2 * kBox)
                    : first.moved(0, piece * kBox);
    }
    // The inputs are on their way while the main loop runs.
    __device__ void request_inputs() {
      reader.request(first);
#pragma unroll
      for (int piece = 1; piece < kWarpPieces; ++piece) reader.prefetch(corner(piece));
    }
    // The inputs' values at the next piece.
    __device__ void read(Packed* inputs) {
      reader.take(inputs);
      if (++taken < kWarpPieces) reader.request(corner(taken));
    }
  };

  __device__ static void consume(const Params& params, Storage& shared, int warp) {
    const TileOrder& order = params.order;
    const Epilogue& epilogue = params.epilogue;
    const int group = warp / kGroupWarps;
    const TensorMap* inputs = nullptr;
    if constexpr (kInputs > 0) inputs = epilogue.inputs;
    PieceBox* boxes = shared.staging[warp];
    Io io{PieceWriter(boxes), {inputs, boxes + PieceWriter::kBoxes, shared.inputs_landed[warp]}};

    Ring<kStages> ring;
    if (kTurns && group == 1) ring.skip(order.steps);
    unsigned number = order.first() + (kTurns ? group * order.stride() : 0);
    for (int round = 0; number < order.count; ++round) {
      io.first = order.at<kCols>(number).corner.moved(
          (kTurns ? warp % kGroupWarps : warp) * kPieceRows, 0);
      io.taken = 0;
      if constexpr (kInputs > 0) {
        if (epilogue.reads()) io.request_inputs();
      }

      Piece sums[kWarpPieces];
      if (kTurns) shared.turn[group].wait(round - 1 + group);
      const int last = multiply(sums, shared, ring, order.steps, warp);
      if (kTurns && lane_id() == 0) shared.turn[1 - group].arrive();
      wait_for_products<0>(sums);
      release_in_pair(shared.handovers[last], warp);

      epilogue(sums, io.corner(0), io);
      epilogue(sums + 2, io.corner(2), io);
      if constexpr (requires { epilogue.finish_rows(sums, io.first, io); }) {
        static_assert(!kTurns);
        epilogue.finish_rows(sums, io.first, io);
      }
      if (kTurns) ring.skip(order.steps);
      number += (kTurns ? kConsumers : 1) * order.stride();
    }
    io.finish();
  }
};

template <class Product>
__global__ void __cluster_dims__(kPair, 1, 1) __launch_bounds__(kThreads, 1)
    hopper_gemm(DITHER_ARGS typename Product::Params params) {
  auto& shared = swizzled_storage<typename Product::Storage>();
  if (threadIdx.x == 0) shared.init_barriers();
  begin_cluster();
  take_roles<40>([&] { Product::produce(params, shared); },
                 [&](int warp) { Product::consume(params, shared, warp); });
  end_cluster();
}

template <Schedule kSchedule, class Form, class Epilogue>
void launch_scheduled(const Cuda& cuda, const char* name, const Tiling& tiling, const In& a,
                      const In& b, const Epilogue& epilogue) {
  using Product = Gemm<kSchedule, Form, Epilogue>;
  require_packs(name, std::is_same_v<typename Form::Type, bf16> ? DType::bf16 : DType::f16, {a, b});
  launch_persistent<typename Product::Storage, kPair>(
      cuda, name, hopper_gemm<Product>,
      typename Product::Params{map_boxes(a), map_boxes(b), epilogue, TileOrder(tiling)},
      tiling.tiles());
}

template <class Form, class Epilogue>
void launch_gemm(const Cuda& cuda, const char* name, const Tiling& tiling, const In& a, const In& b,
                 const Epilogue& epilogue) {
  const auto start = tiling.schedule == Schedule::turns
                         ? launch_scheduled<Schedule::turns, Form, Epilogue>
                         : launch_scheduled<Schedule::wide, Form, Epilogue>;
  start(cuda, name, tiling, a, b, epilogue);
}

}  // namespace dither::hopper
