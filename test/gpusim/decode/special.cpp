#include "test/gpusim/decode/special.h"

#include "test/gpusim/machine/state.h"

namespace gpusim {
namespace {

using Value = uint32_t (*)(const Warp& warp, int lane, int axis);

uint32_t thread_index(const Warp& warp, int lane, int axis) {
  return warp.thread_index[axis][lane];
}
uint32_t block_size(const Warp& warp, int, int axis) { return warp.block->launch.block[axis]; }
uint32_t block_index(const Warp& warp, int, int axis) { return warp.block->index[axis]; }
uint32_t grid_size(const Warp& warp, int, int axis) { return warp.block->launch.grid[axis]; }
uint32_t lane_index(const Warp&, int lane, int) { return lane; }
uint32_t warp_size(const Warp&, int, int) { return kLanes; }

template <Value kValue, int kAxis = 0>
void read(Warp& warp, const Instruction& instruction, Mask lanes) {
  Lanes<uint32_t> values;
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = kValue(warp, lane, kAxis);
  warp.write(instruction.operands[0], values, lanes);
}

template <Value kValue>
Handler read_axis(std::string_view suffix) {
  if (suffix == ".x") return read<kValue, 0>;
  if (suffix == ".y") return read<kValue, 1>;
  return suffix == ".z" ? read<kValue, 2> : nullptr;
}

}  // namespace

Handler special_register_reader(std::string_view name) {
  if (name == "%laneid") return read<lane_index>;
  if (name == "WARP_SZ") return read<warp_size>;
  const std::string_view vector = name.substr(0, name.find('.'));
  const std::string_view suffix = name.substr(vector.size());
  if (vector == "%tid") return read_axis<thread_index>(suffix);
  if (vector == "%ntid") return read_axis<block_size>(suffix);
  if (vector == "%ctaid") return read_axis<block_index>(suffix);
  return vector == "%nctaid" ? read_axis<grid_size>(suffix) : nullptr;
}

}  // namespace gpusim
