// The barriers of a warp, a block and a cluster. A barrier is an arrival and then a wait.
#include <fmt/format.h>

#include "test/gpusim/instructions/families.h"

namespace gpusim {
namespace {

void synchronise_lanes(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto& members = warp.row(instruction.operands[0]);
  while (lanes != 0) {
    const Mask team = lanes & members[first_lane(lanes)];
    Clock clock;
    warp.knowledge.release(team, clock);
    warp.knowledge.acquire(team, clock);
    lanes &= ~team;
  }
}

// Called at each wait too, because an exit can complete a barrier.
void complete_if_full(Block& block, std::shared_ptr<Gathering>& slot) {
  if (slot->arrived < (slot->expected != 0 ? slot->expected : block.live_warps * kLanes)) return;
  if (slot->expected == 0) slot->clock.join(block.departed);
  slot->complete = true;
  slot.reset();
}

// The operands are the barrier's number, its count of threads or 0, and a vote.
void arrive(Warp& warp, const Instruction& instruction, Mask lanes) {
  const int lane = first_lane(lanes);
  const uint32_t number = warp.row(instruction.operands[0])[lane];
  const uint32_t threads = warp.row(instruction.operands[1])[lane];
  Block& block = *warp.block;
  if (number >= block.barriers.size() || threads % kLanes != 0) {
    fault(warp, instruction, lane,
          fmt::format("there is no barrier {} of {} threads", number, threads));
  }
  auto& slot = block.barriers[number];
  if (!slot) slot = std::make_shared<Gathering>(Gathering{.expected = threads});
  const auto count = [&](uint32_t n) { return n != 0 ? n : block.warps.size() * kLanes; };
  if (count(slot->expected) != count(threads)) {
    fault(warp, instruction, lane,
          fmt::format("barrier {} is in use for {} threads, not {}", number, count(slot->expected),
                      count(threads)));
  }
  const Mask ayes = lanes & lanes_where(warp.row(instruction.operands[2]));
  slot->ayes += std::popcount(ayes);
  slot->noes += std::popcount(lanes & ~ayes);
  slot->arrived += kLanes;
  warp.knowledge.release(lanes, slot->clock);
  warp.barrier = slot;
  warp.cluster().progressed = true;
  complete_if_full(block, slot);
}

void wait(Warp& warp, const Instruction& instruction, Mask lanes) {
  const uint32_t number = warp.row(instruction.operands[0])[first_lane(lanes)];
  if (!warp.barrier->complete) complete_if_full(*warp.block, warp.block->barriers[number]);
  if (warp.barrier->complete) return warp.knowledge.acquire(lanes, warp.barrier->clock);
  warp.pause = Pause::kRetry;
}

void read_verdict(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Gathering& votes = *warp.barrier;
  const std::array<uint32_t, 3> verdicts = {votes.ayes, votes.noes == 0, votes.ayes > 0};
  Lanes<uint32_t> values;
  values.fill(verdicts[instruction.immediate]);
  warp.write(instruction.operands[0], values, lanes);
}

void decode_block_barrier(Decoder& d) {
  d.take("cta");
  d.take("aligned");
  const std::string_view kind = d.take_one({"sync", "arrive", "red"});
  const std::string_view verdict = kind == "red" ? d.take_one({"popc", "and", "or"}) : "";
  Register result = 0;
  if (kind == "red") {
    d.expect(verdict == "popc" ? "u32" : "pred");
    result = verdict == "popc" ? d.destination<uint32_t>() : d.destination<bool>();
  }
  const Register number = d.source<uint32_t>();
  const bool counted = kind == "arrive" || d.operands_left() > (kind == "red" ? 1 : 0);
  const Register threads = counted ? d.source<uint32_t>() : d.constant(0);
  const Register vote = kind == "red" ? d.source<bool>() : d.constant(0);
  d.emit(arrive, {}, {number, threads, vote}).flow = Flow::kWholeWarp;
  if (kind != "arrive") d.emit(wait, {}, {number}).flow = Flow::kWholeWarp;
  if (kind != "red") return;
  d.emit(read_verdict, {result}, {}).immediate = verdict == "popc" ? 0 : verdict == "and" ? 1 : 2;
}

void complete_if_full(Cluster& cluster) {
  for (const Warp& warp : cluster.warps) {
    if (warp.live != 0 && warp.cluster_barrier != cluster.barrier) return;
  }
  for (const Block& block : cluster.blocks) cluster.barrier->clock.join(block.departed);
  cluster.barrier->complete = true;
  cluster.barrier.reset();
}

template <bool kReleases>
void arrive_in_cluster(Warp& warp, const Instruction& instruction, Mask lanes) {
  if (warp.cluster_barrier) {
    fault(warp, instruction, first_lane(lanes),
          "a second arrival at the cluster's barrier, with no wait between");
  }
  Cluster& cluster = warp.cluster();
  if (!cluster.barrier) cluster.barrier = std::make_shared<Gathering>();
  if (kReleases) warp.knowledge.release(lanes, cluster.barrier->clock);
  cluster.barrier->clock.join(warp.fenced);
  warp.cluster_barrier = cluster.barrier;
  cluster.progressed = true;
  complete_if_full(cluster);
}

void wait_in_cluster(Warp& warp, const Instruction& instruction, Mask lanes) {
  auto& barrier = warp.cluster_barrier;
  if (!barrier) {
    fault(warp, instruction, first_lane(lanes),
          "deadlock: a wait at the cluster's barrier, with no arrival before");
  }
  if (!barrier->complete) complete_if_full(warp.cluster());
  if (!barrier->complete) {
    warp.pause = Pause::kRetry;
    return;
  }
  warp.knowledge.acquire(lanes, barrier->clock);
  warp.knows_cluster_runs = true;
  barrier.reset();
}

void decode_cluster_barrier(Decoder& d) {
  d.require_hopper();
  d.take("aligned");
  Handler run = wait_in_cluster;
  if (d.take_one({"arrive", "wait"}) == "wait") {
    d.take("acquire");
  } else {
    const bool relaxed = d.take_any({"release", "relaxed"}) == "relaxed";
    run = relaxed ? arrive_in_cluster<false> : arrive_in_cluster<true>;
  }
  d.emit(run, {}, {}).flow = Flow::kWholeWarp;
}

void decode_barrier(Decoder& d) {
  if (d.take("cluster")) return decode_cluster_barrier(d);
  if (!d.take("warp")) return decode_block_barrier(d);
  d.expect("sync");
  d.emit(synchronise_lanes, {}, {d.source<uint32_t>()}).flow = Flow::kMembers;
}

}  // namespace

void add_barriers(Rules& rules) {
  rules.any_type["bar"] = rules.any_type["barrier"] = decode_barrier;
}

}  // namespace gpusim
