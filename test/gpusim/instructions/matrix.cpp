// ldmatrix, stmatrix and mma.sync. All deal in 8x8 tiles, spread over the warp in reading order:
// lane l has elements 2l and 2l + 1 of the tile. 16-bit pairs share a register, the first in its
// low half.
#include <array>
#include <cstring>

#include "test/gpusim/core/floats.h"
#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/memory.h"

namespace gpusim {
namespace {

constexpr size_t kSide = 8;

// Of a matrix with eight rows.
template <size_t kColumns, class Matrix>
Matrix transposed(const Matrix& matrix) {
  Matrix result;
  for (size_t i = 0; i < kSide; ++i) {
    for (size_t j = 0; j < kColumns; ++j) result[j * kSide + i] = matrix[i * kColumns + j];
  }
  return result;
}

using Tile = std::array<uint16_t, kSide * kSide>;
constexpr uint32_t kRowBytes = kSide * sizeof(uint16_t);

// Lanes 8t to 8t + 7 give the addresses of the rows of tile t, and count as accessing them.
Lanes<std::byte*> locate_rows(Warp& warp, const Instruction& instruction, Mask lanes,
                              Access::Kind kind) {
  require_full_warp(warp, instruction, lanes);
  const Mask addressing = kAllLanes >> (kLanes - kSide * instruction.immediate);
  return locate(warp, instruction, addressing,
                {kind, kRowBytes, 0, kind == Access::kRead ? Engine::kLdmatrix : Engine::kThread});
}

template <bool kTransposes>
void load_tiles(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto rows = locate_rows(warp, instruction, lanes, Access::kRead);
  for (size_t t = 0; t < instruction.immediate; ++t) {
    Tile tile;
    for (size_t i = 0; i < kSide; ++i)
      std::memcpy(&tile[i * kSide], rows[t * kSide + i], kRowBytes);
    warp.row(instruction.operands[t]) =
        std::bit_cast<Lanes<uint32_t>>(kTransposes ? transposed<kSide>(tile) : tile);
  }
}

template <bool kTransposes>
void store_tiles(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto rows = locate_rows(warp, instruction, lanes, Access::kWrite);
  for (size_t t = 0; t < instruction.immediate; ++t) {
    auto tile = std::bit_cast<Tile>(warp.row(instruction.operands[1 + t]));
    if (kTransposes) tile = transposed<kSide>(tile);
    for (size_t i = 0; i < kSide; ++i)
      std::memcpy(rows[t * kSide + i], &tile[i * kSide], kRowBytes);
  }
}

template <bool kLoads>
void decode_tile_move(Decoder& d) {
  if (!kLoads) d.require_hopper();
  d.expect_all({"sync", "aligned", "m8n8", "b16"});
  const size_t count = d.take_one({"x1", "x2", "x4"})[1] - '0';
  const Handler run = d.take("trans") ? (kLoads ? load_tiles<true> : store_tiles<true>)
                                      : (kLoads ? load_tiles<false> : store_tiles<false>);
  std::vector<Register> outputs;
  if (kLoads) outputs = d.destination_list(count);
  Address address;
  std::vector inputs = {d.next_address(take_space(d), address)};
  if (!kLoads) d.add_source_list(inputs, count);
  Instruction& instruction = d.emit(run, outputs, inputs);
  instruction.addresses = {address};
  instruction.flow = Flow::kWholeWarp;
  instruction.immediate = count;
}

constexpr size_t kPairs = kSide / 2;  // in a row of a tile

// The first and the second values of 32 pairs.
using Widened = std::array<Lanes<float>, 2>;

template <class Format>
void widen(const Lanes<uint32_t>& pairs, Widened& values) {
#pragma omp simd
  for (size_t i = 0; i < kLanes; ++i) {
    values[0][i] = Format::widen(static_cast<uint16_t>(pairs[i]));
    values[1][i] = Format::widen(static_cast<uint16_t>(pairs[i] >> 16));
  }
}

// D[16, 8] = A[16, 16] B[16, 8] + C. A's four registers are its tiles, down and then across. B's
// two are its tiles transposed. C and D have two registers to a tile, for even and odd columns.
template <class Format>
void multiply_tiles(Warp& warp, const Instruction& instruction, Mask lanes) {
  require_full_warp(warp, instruction, lanes);
  const uint32_t* d = instruction.operands.data();
  const uint32_t* a = d + 4;
  const uint32_t* b = a + 4;
  const uint32_t* c = b + 2;

  alignas(32) std::array<Widened, 4> a_tiles;  // [tile][k % 2][row, k / 2]
  alignas(32) std::array<Widened, 2> b_tiles;  // [tile][k % 2][k / 2, column]
  for (size_t tile = 0; tile < a_tiles.size(); ++tile)
    widen<Format>(warp.row(a[tile]), a_tiles[tile]);
  for (size_t tile = 0; tile < b_tiles.size(); ++tile) {
    widen<Format>(transposed<kPairs>(warp.row(b[tile])), b_tiles[tile]);
  }

  using Row = float __attribute__((vector_size(kSide * sizeof(float))));
  std::array<Lanes<uint32_t>, 4> results;
  for (size_t half = 0; half < 2; ++half) {
    Row sums[kSide] = {};
#pragma GCC unroll 16
    for (size_t k = 0; k < 2 * kSide; ++k) {
      const size_t pair = k / 2 % kPairs;
      const Lanes<float>& a_values = a_tiles[k / kSide * 2 + half][k % 2];
      Row b_row;
      std::memcpy(&b_row, &b_tiles[k / kSide][k % 2][pair * kSide], sizeof b_row);
      for (size_t i = 0; i < kSide; ++i) sums[i] += a_values[i * kPairs + pair] * b_row;
    }
    const auto* product = reinterpret_cast<const float*>(sums);
    const auto& even = warp.row(c[2 * half]);
    const auto& odd = warp.row(c[2 * half + 1]);
#pragma omp simd
    for (size_t lane = 0; lane < kLanes; ++lane) {
      results[2 * half][lane] = to_cell(from_cell<float>(even[lane]) + product[2 * lane]);
      results[2 * half + 1][lane] = to_cell(from_cell<float>(odd[lane]) + product[2 * lane + 1]);
    }
  }
  for (size_t i = 0; i < results.size(); ++i) warp.write(d[i], results[i], kAllLanes);
  warp.cluster().counts.mma_flops += uint64_t{2} * 16 * 8 * 16;
}

void decode_multiply_tiles(Decoder& d) {
  d.expect_all({"sync", "aligned", "m16n8k16", "row", "col", "f32", "f32"});
  const std::string_view format = d.take_one({"bf16", "f16"});
  d.expect(format);
  const std::vector<Register> outputs = d.destination_list(4);
  std::vector<Register> inputs;
  for (const size_t count : {4, 2, 4}) d.add_source_list(inputs, count);
  const Handler run = format == "bf16" ? multiply_tiles<Bf16> : multiply_tiles<F16>;
  d.emit(run, outputs, inputs).flow = Flow::kWholeWarp;
}

}  // namespace

void add_matrix_operations(Rules& rules) {
  rules.any_type["ldmatrix"] = decode_tile_move<true>;
  rules.any_type["stmatrix"] = decode_tile_move<false>;
  rules.any_type["mma"] = decode_multiply_tiles;
}

}  // namespace gpusim
