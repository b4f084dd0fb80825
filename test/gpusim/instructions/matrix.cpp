// ldmatrix and mma.sync. Both deal in 8x8 tiles, spread over the warp in reading order: lane l has
// elements 2l and 2l + 1 of the tile. 16-bit pairs share a register, the first in its low half.
#include "test/gpusim/core/floats.h"
#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/memory.h"

namespace gpusim {
namespace {

constexpr size_t kSide = 8;

template <class T>
using Tile = std::array<T, kSide * kSide>;

template <class T>
Tile<T> transposed(const Tile<T>& tile) {
  Tile<T> result;
  for (size_t i = 0; i < kSide; ++i) {
    for (size_t j = 0; j < kSide; ++j) result[i * kSide + j] = tile[j * kSide + i];
  }
  return result;
}

void require_full_warp(const Warp& warp, const Instruction& instruction, Mask lanes) {
  if (lanes != kAllLanes) {
    fault(warp, instruction, first_lane(lanes), "a matrix instruction needs all 32 lanes");
  }
}

// Lanes 8t to 8t + 7 give the addresses of the rows of tile t.
template <bool kTransposes>
void load_tiles(Warp& warp, const Instruction& instruction, Mask lanes) {
  require_full_warp(warp, instruction, lanes);
  constexpr uint32_t kRowBytes = kSide * sizeof(uint16_t);
  const Mask addressing = kAllLanes >> (kLanes - kSide * instruction.outputs);
  const auto rows = locate(warp, instruction, addressing, {Access::kRead, kRowBytes});
  for (size_t t = 0; t < instruction.outputs; ++t) {
    Tile<uint16_t> tile;
    for (size_t i = 0; i < kSide; ++i)
      std::memcpy(&tile[i * kSide], rows[t * kSide + i], kRowBytes);
    warp.row(instruction.operands[t]) =
        std::bit_cast<Lanes<uint32_t>>(kTransposes ? transposed(tile) : tile);
  }
}

void decode_load_tiles(Decoder& d) {
  for (const char* modifier : {"sync", "aligned", "m8n8", "b16"}) d.expect(modifier);
  const size_t count = d.take_one({"x1", "x2", "x4"})[1] - '0';
  const Handler run = d.take("trans") ? load_tiles<true> : load_tiles<false>;
  std::vector<Register> outputs;
  for (const Operand& item : d.next_list(count)) outputs.push_back(d.destination(item));
  Address address;
  const Register base = d.next_address(take_space(d), address);
  Instruction& instruction = d.emit(run, outputs, {base});
  instruction.addresses = {address};
  instruction.flow = Flow::kWholeWarp;
}

template <class Format>
Tile<float> widened(const Lanes<uint32_t>& pairs) {
  const auto narrow = std::bit_cast<Tile<uint16_t>>(pairs);
  Tile<float> tile;
  for (size_t i = 0; i < tile.size(); ++i) tile[i] = Format::widen(narrow[i]);
  return tile;
}

// D[16, 8] = A[16, 16] B[16, 8] + C. A's four registers are its tiles, down and then across. B's
// two are its tiles transposed. C and D have two registers to a tile, for even and odd columns.
template <class Format>
void multiply_tiles(Warp& warp, const Instruction& instruction, Mask lanes) {
  require_full_warp(warp, instruction, lanes);
  using Row = float __attribute__((vector_size(kSide * sizeof(float))));
  const uint32_t* d = instruction.operands.data();
  const uint32_t* a = d + 4;
  const uint32_t* b = a + 4;
  const uint32_t* c = b + 2;

  std::array<Tile<float>, 2> b_tiles;
  for (int depth = 0; depth < 2; ++depth) {
    b_tiles[depth] = transposed(widened<Format>(warp.row(b[depth])));
  }
  std::array<Lanes<uint32_t>, 4> results;
  for (size_t half = 0; half < 2; ++half) {
    Row sums[kSide] = {};
    for (size_t depth = 0; depth < 2; ++depth) {
      const Tile<float> a_tile = widened<Format>(warp.row(a[2 * depth + half]));
      for (size_t k = 0; k < kSide; ++k) {
        Row b_row;
        std::memcpy(&b_row, &b_tiles[depth][k * kSide], sizeof b_row);
        for (size_t i = 0; i < kSide; ++i) sums[i] += a_tile[i * kSide + k] * b_row;
      }
    }
    const auto product = std::bit_cast<Tile<float>>(sums);
    const auto& even = warp.row(c[2 * half]);
    const auto& odd = warp.row(c[2 * half + 1]);
    for (size_t lane = 0; lane < kLanes; ++lane) {
      results[2 * half][lane] = to_cell(from_cell<float>(even[lane]) + product[2 * lane]);
      results[2 * half + 1][lane] = to_cell(from_cell<float>(odd[lane]) + product[2 * lane + 1]);
    }
  }
  for (size_t i = 0; i < results.size(); ++i) warp.write(d[i], results[i], kAllLanes);
}

void decode_multiply_tiles(Decoder& d) {
  for (const char* modifier : {"sync", "aligned", "m16n8k16", "row", "col", "f32", "f32"}) {
    d.expect(modifier);
  }
  const std::string_view format = d.take_one({"bf16", "f16"});
  d.expect(format);
  std::vector<Register> outputs;
  for (const Operand& item : d.next_list(4)) outputs.push_back(d.destination(item));
  std::vector<Register> inputs;
  for (const size_t count : {4, 2, 4}) {
    for (const Operand& item : d.next_list(count)) inputs.push_back(d.source(item));
  }
  const Handler run = format == "bf16" ? multiply_tiles<Bf16> : multiply_tiles<F16>;
  d.emit(run, outputs, inputs).flow = Flow::kWholeWarp;
}

}  // namespace

void add_matrix_operations(Rules& rules) {
  rules.any_type["ldmatrix"] = decode_load_tiles;
  rules.any_type["mma"] = decode_multiply_tiles;
}

}  // namespace gpusim
