// cp.async.bulk, of a range or of a tensor's box (TMA). A load ends by crediting an mbarrier with
// its bytes. A store ends with its thread's wait for its group.
#include "test/gpusim/instructions/bulk_copy.h"

#include <fmt/format.h>

#include "test/gpusim/core/settings.h"
#include "test/gpusim/instructions/memory.h"
#include "test/gpusim/machine/mbarrier.h"
#include "test/gpusim/machine/swizzle.h"
#include "test/gpusim/machine/transfer.h"

namespace gpusim {
namespace {

// The addresses are the shared end, the other end or the tensor map, and a load's mbarrier. Then
// come the blocks to multicast to, and last a size or as many coordinates as `immediate` says.
enum Input { kShared, kOther, kMbarrier, kMulticast };
constexpr uint32_t kNoMulticast = 1 << 16;

End end_of(const Actor& actor, Input which) {
  return {actor.instruction.addresses[which].space,
          addresses_of(actor.warp, actor.instruction, which)[actor.lane]};
}

Transfer plan(const Actor& actor, End shared, bool loads) {
  const auto& [warp, instruction, lane] = actor;
  warp.cluster().uses_async_proxy = true;
  const End other = end_of(actor, kOther);
  if (instruction.immediate == 0) {
    return plan_range(actor, shared, other, warp.row(instruction.operands.back())[lane], loads);
  }
  std::vector<int32_t> corner;
  for (const uint32_t operand : std::span(instruction.operands).last(instruction.immediate)) {
    corner.push_back(from_cell<int32_t>(warp.row(operand)[lane]));
  }
  return plan_box(actor, shared, other.address, corner, loads);
}

void land(const Actor& actor, const Transfer& pieces, size_t barrier_place) {
  Cluster& cluster = actor.warp.cluster();
  Mbarrier& barrier = mbarrier_at(actor, barrier_place);
  const Use write = Use(actor.warp, actor.instruction, actor.lane, true, Engine::kBulkCopy)
                        .until(barrier.agent, barrier.end_of_phase());
  int32_t credit = 0;
  for (const auto& [place, other, bytes] : pieces) {
    std::memset(&cluster.shared[place], 0, kChunkBytes);
    if (bytes > 0) std::memcpy(&cluster.shared[place], other, bytes);
    cluster.history.settle(write, place, kChunkBytes);
    credit += kChunkBytes;
  }
  advance(actor, barrier, -credit, 0);
}

void start_load(const Actor& actor, End target, End barrier) {
  Cluster& cluster = actor.warp.cluster();
  const size_t barrier_place = mbarrier_place(actor, barrier.space, barrier.address);
  mbarrier_at(actor, barrier_place);
  Transfer pieces = plan(actor, target, true);
  const Use write = Use(actor.warp, actor.instruction, actor.lane, true, Engine::kBulkCopy)
                        .until(actor.lane, kUnfinished);
  for (const Piece& piece : pieces) {
    if (cluster.rank_at(piece.place) != cluster.rank_at(barrier_place)) {
      actor.fault("a bulk copy and its mbarrier must be in the same block");
    }
    cluster.history.add(actor.warp, write, piece.place, kChunkBytes);
  }
  if (settings().eager_copies) return land(actor, pieces, barrier_place);
  cluster.loads.emplace_back([=, all = std::move(pieces)] { land(actor, all, barrier_place); });
}

void load(Warp& warp, const Instruction& instruction, Mask lanes) {
  for_each_lane(lanes, [&](int lane) {
    const Actor actor{warp, instruction, lane};
    const End target = end_of(actor, kShared);
    const End barrier = end_of(actor, kMbarrier);
    const uint32_t ranks = warp.row(instruction.operands[kMulticast])[lane];
    if (ranks == kNoMulticast) return start_load(actor, target, barrier);
    if (ranks >> warp.cluster().blocks.size() != 0) {
      actor.fault(fmt::format("the multicast mask {:#x} names a block outside the cluster", ranks));
    }
    for_each_lane(ranks, [&](int rank) {
      start_load(actor, {Space::kCluster, in_block(target.address, rank)},
                 {Space::kCluster, in_block(barrier.address, rank)});
    });
  });
}

BulkStores& stores_of(Warp& warp, int lane) {
  BulkStores& stores = warp.bulk_stores[lane];
  if (stores.agent == 0) stores.agent = warp.cluster().next_agent++;
  return stores;
}

void store(Warp& warp, const Instruction& instruction, Mask lanes) {
  Cluster& cluster = warp.cluster();
  for_each_lane(lanes, [&](int lane) {
    const Actor actor{warp, instruction, lane};
    BulkStores& stores = stores_of(warp, lane);
    const uint32_t group = stores.committed + 1;
    Transfer pieces = plan(actor, end_of(actor, kShared), false);
    std::erase_if(pieces, [](const Piece& piece) { return piece.bytes == 0; });
    const Use read =
        Use(warp, instruction, lane, false, Engine::kBulkCopy).until(stores.agent, group);
    for (const Piece& piece : pieces) cluster.history.add(warp, read, piece.place, piece.bytes);
    auto perform = [&cluster, all = std::move(pieces)] {
      for (const Piece& piece : all) {
        std::memcpy(piece.other, &cluster.shared[piece.place], piece.bytes);
      }
    };
    if (settings().eager_copies) return perform();
    stores.unperformed.push_back({group, std::move(perform)});
  });
}

void commit(Warp& warp, const Instruction&, Mask lanes) {
  for_each_lane(lanes, [&](int lane) { ++warp.bulk_stores[lane].committed; });
}

// Ends every committed group but the newest `immediate`.
void wait(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (auto& [lane, stores] : warp.bulk_stores) {
    if ((lanes & kLaneBit[lane]) == 0 || stores.agent == 0) continue;
    const uint32_t over = stores.committed - std::min(stores.committed, instruction.immediate);
    auto& queue = stores.unperformed;
    for (; !queue.empty() && queue.front().group <= over; queue.pop_front())
      queue.front().perform();
    warp.knowledge.learn(kLaneBit[lane], stores.agent, over);
  }
}

void decode_transfer(Decoder& d) {
  const size_t rank = d.take("tensor") ? d.take_one({"1d", "2d", "3d", "4d", "5d"})[0] - '0' : 0;
  if (rank > 0) d.take("tile");
  const bool loads = d.take_one({"mbarrier::complete_tx::bytes", "bulk_group"}) != "bulk_group";
  d.expect("global");
  const bool anywhere = loads && d.take("shared::cluster");
  if (!anywhere) d.expect("shared::cta");
  const Space shared = anywhere ? Space::kCluster : Space::kShared;

  Addresses addresses;
  std::vector<Register> inputs(kMulticast + 1, d.constant(kNoMulticast));
  std::vector<Register> extent;
  if (loads) inputs[kShared] = d.next_address(shared, addresses[kShared]);
  const auto coordinates = std::span(d.peek().items).subspan(d.peek().items.empty() ? 0 : 1);
  inputs[kOther] =
      d.next_address(rank > 0 ? Space::kGeneric : Space::kGlobal, addresses[kOther], rank);
  for (const Operand& coordinate : coordinates) extent.push_back(d.source(coordinate));
  if (!loads) inputs[kShared] = d.next_address(shared, addresses[kShared]);
  if (rank == 0) extent.push_back(d.source<uint32_t>());
  if (loads) inputs[kMbarrier] = d.next_address(shared, addresses[kMbarrier]);
  if (anywhere && d.take("multicast::cluster")) {
    inputs[kMulticast] = d.compute([](uint16_t ranks) { return ranks; }, {d.source<uint16_t>()});
  }
  skip_cache_policy(d);

  inputs.insert(inputs.end(), extent.begin(), extent.end());
  Instruction& instruction = d.emit(loads ? load : store, {}, inputs);
  instruction.addresses = addresses;
  instruction.immediate = rank;
}

}  // namespace

void decode_bulk_copy(Decoder& d) {
  d.require_hopper();
  if (d.take("commit_group")) {
    d.emit(commit, {}, {});
  } else if (d.take("wait_group")) {
    d.take("read");
    d.emit(wait, {}, {}).immediate = d.next_constant();
  } else if (d.take("prefetch")) {
    // A hint for L2, which changes only timing.
    d.expect_all({"tensor", "L2", "global"});
    d.take_one({"1d", "2d", "3d", "4d", "5d"});
    d.next();
  } else {
    decode_transfer(d);
  }
}

}  // namespace gpusim
