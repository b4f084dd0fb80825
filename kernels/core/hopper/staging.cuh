// How a warp's pieces pass between its registers and global memory: through boxes of its own in
// shared memory, by TMA. No warp waits for another, and TMA clips what lies past a matrix's edge.
#pragma once

#include "kernels/core/hopper/piece.cuh"

namespace dither::hopper {

// For write_transposed.
inline TensorMap map_transposed_pieces(const AnyView& view) {
  return map_boxes(view, kBox, kPieceRows);
}

// Two boxes take turns, so one is filled while the other leaves.
class PieceWriter {
 public:
  static constexpr int kBoxes = 2;

  __device__ explicit PieceWriter(PieceBox* boxes) : boxes_(boxes) {}

  __device__ void write(const TensorMap& map, Corner at, const Packed& piece) {
    piece.write(free_box());
    send(map, at);
  }
  // To the mirror image of `at`.
  __device__ void write_transposed(const TensorMap& map, Corner at, const Packed& piece) {
    piece.write_transposed(free_box());
    send(map, {at.batch, at.col, at.row});
  }
  // Before the boxes get another use, or the block ends.
  __device__ void finish() {
    if (elected()) wait_for_stores<0>();
  }

 private:
  __device__ PieceBox& free_box() {
    if (elected()) wait_for_stores<kBoxes - 1>();
    __syncwarp();
    return boxes_[next_];
  }
  __device__ void send(const TensorMap& map, Corner at) {
    hand_to_copies();
    if (elected()) store_box(map, at, &boxes_[next_]);
    next_ ^= 1;
  }

  PieceBox* boxes_;
  int next_ = 0;
};

// Reads the same piece of kCount matrices, one piece ahead of its user.
template <int kCount>
class PieceReader {
 public:
  __device__ PieceReader(const TensorMap* maps, PieceBox* boxes, Barrier& landed)
      : maps_(maps), boxes_(boxes), landed_(landed) {}

  __device__ void request(Corner at) {
    hand_to_copies();
    if (!elected()) return;
    landed_.arrive_and_expect(kCount * sizeof(PieceBox));
#pragma unroll
    for (int i = 0; i < kCount; ++i) load_box(&boxes_[i], maps_[i], at, landed_);
  }
  __device__ void prefetch(Corner at) const {
    if (!elected()) return;
#pragma unroll
    for (int i = 0; i < kCount; ++i) prefetch_box(maps_[i], at);
  }
  __device__ void take(Packed* pieces) {
    landed_.wait(taken_++);
#pragma unroll
    for (int i = 0; i < kCount; ++i) pieces[i].read(boxes_[i]);
  }

 private:
  const TensorMap* maps_;
  PieceBox* boxes_;
  Barrier& landed_;
  int taken_ = 0;
};

}  // namespace dither::hopper
