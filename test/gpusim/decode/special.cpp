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
uint32_t warp_index(const Warp& warp, int, int) { return warp.index_in_block(); }
uint32_t lanes_below(const Warp&, int lane, int) { return kLaneBit[lane] - 1; }
uint32_t block_rank(const Warp& warp, int, int) { return warp.block->rank; }
uint32_t cluster_blocks(const Warp& warp, int, int) { return warp.cluster().blocks.size(); }
uint32_t cluster_size(const Warp& warp, int, int axis) { return warp.block->launch.cluster[axis]; }
uint32_t cluster_index(const Warp& warp, int, int axis) { return warp.cluster().index[axis]; }
uint32_t cluster_count(const Warp& warp, int lane, int axis) {
  return grid_size(warp, lane, axis) / cluster_size(warp, lane, axis);
}
uint32_t index_in_cluster(const Warp& warp, int lane, int axis) {
  return block_index(warp, lane, axis) % cluster_size(warp, lane, axis);
}
uint32_t dynamic_shared_bytes(const Warp& warp, int, int) {
  return warp.block->launch.dynamic_shared_bytes;
}

template <Value kValue, int kAxis = 0>
void read(Warp& warp, const Instruction& instruction, Mask lanes) {
  Lanes<uint32_t> values;
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = kValue(warp, lane, kAxis);
  warp.write(instruction.operands[0], values, lanes);
}

// Time passes only by being read, so that a loop that waits for it ends.
void read_time(Warp& warp, const Instruction& instruction, Mask lanes) {
  Lanes<uint32_t> values;
  values.fill(warp.time += 1000);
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
  if (name == "%clock" || name == "%clock64" || name == "%globaltimer") return read_time;
  if (name == "%warpid") return read<warp_index>;
  if (name == "WARP_SZ") return read<warp_size>;
  if (name == "%lanemask_lt") return read<lanes_below>;
  if (name == "%cluster_ctarank") return read<block_rank>;
  if (name == "%cluster_nctarank") return read<cluster_blocks>;
  if (name == "%dynamic_smem_size") return read<dynamic_shared_bytes>;
  const std::string_view vector = name.substr(0, name.find('.'));
  const std::string_view suffix = name.substr(vector.size());
  if (vector == "%tid") return read_axis<thread_index>(suffix);
  if (vector == "%ntid") return read_axis<block_size>(suffix);
  if (vector == "%ctaid") return read_axis<block_index>(suffix);
  if (vector == "%nctaid") return read_axis<grid_size>(suffix);
  if (vector == "%cluster_ctaid") return read_axis<index_in_cluster>(suffix);
  if (vector == "%cluster_nctaid") return read_axis<cluster_size>(suffix);
  if (vector == "%clusterid") return read_axis<cluster_index>(suffix);
  return vector == "%nclusterid" ? read_axis<cluster_count>(suffix) : nullptr;
}

}  // namespace gpusim
