// shfl, vote, redux, match and elect: exchanges among the lanes that a member mask names.
#include <algorithm>

#include "test/gpusim/instructions/families.h"

namespace gpusim {
namespace {

enum class Shuffle { kUp, kDown, kButterfly, kIndex };

template <Shuffle kMode>
void shuffle(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto& operands = instruction.operands;
  const auto& values = warp.row(operands[2]);
  const auto& selectors = warp.row(operands[3]);
  const auto& controls = warp.row(operands[4]);
  const auto& members = warp.row(operands[5]);

  Lanes<uint32_t> sources;
  Lanes<uint32_t> in_range;
  for (int lane = 0; lane < kLanes; ++lane) {
    const int selector = static_cast<int>(selectors[lane] & 31);
    const int segment_bits = static_cast<int>(controls[lane] >> 8 & 31);
    const int segment = lane & segment_bits;
    const int limit = segment | (static_cast<int>(controls[lane] & 31) & ~segment_bits);
    const int source = kMode == Shuffle::kUp          ? lane - selector
                       : kMode == Shuffle::kDown      ? lane + selector
                       : kMode == Shuffle::kButterfly ? lane ^ selector
                                                      : segment | (selector & ~segment_bits);
    in_range[lane] = kMode == Shuffle::kUp ? source >= limit : source <= limit;
    sources[lane] = in_range[lane] ? source : lane;
  }
  Lanes<uint32_t> results;
  for (int lane = 0; lane < kLanes; ++lane) {
    // What comes from a lane that takes no part is undefined, and so it is poison.
    const uint32_t absent = ~(lanes & members[lane]) >> sources[lane] & 1;
    results[lane] = values[sources[lane]] | -absent;
  }
  warp.write(operands[0], results, lanes);
  warp.write(operands[1], in_range, lanes);
}

void decode_shuffle(Decoder& d) {
  d.expect_all({"sync", "b32"});
  const std::string_view mode = d.take_one({"bfly", "up", "down", "idx"});
  const Handler run = mode == "up"     ? shuffle<Shuffle::kUp>
                      : mode == "down" ? shuffle<Shuffle::kDown>
                      : mode == "bfly" ? shuffle<Shuffle::kButterfly>
                                       : shuffle<Shuffle::kIndex>;
  const auto outputs = d.next_list(d.peek().kind == Operand::kList ? 2 : 1);
  const Register in_range =
      d.destination(outputs.size() == 2 ? outputs[1] : Operand{}, Width::kPredicate);
  const auto inputs = d.sources(std::vector(4, Width::kWord));
  d.emit(run, {d.destination(outputs[0]), in_range}, inputs).flow = Flow::kMembers;
}

using Verdict = uint32_t (*)(Mask ayes, Mask voters);

uint32_t ballot(Mask ayes, Mask) { return ayes; }
uint32_t any(Mask ayes, Mask) { return ayes != 0; }
uint32_t all(Mask ayes, Mask voters) { return ayes == voters; }
uint32_t unanimous(Mask ayes, Mask voters) { return ayes == 0 || ayes == voters; }

template <Verdict kVerdict>
void vote(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Mask ayes = lanes_where(warp.row(instruction.operands[1]));
  const auto& members = warp.row(instruction.operands[2]);
  Lanes<uint32_t> results;
  for (int lane = 0; lane < kLanes; ++lane) {
    const Mask voters = lanes & members[lane];
    results[lane] = kVerdict(ayes & voters, voters);
  }
  warp.write(instruction.operands[0], results, lanes);
}

void decode_vote(Decoder& d) {
  d.expect("sync");
  const std::string_view mode = d.take_one({"ballot", "any", "all", "uni"});
  const Handler run = mode == "ballot" ? vote<ballot>
                      : mode == "any"  ? vote<any>
                      : mode == "all"  ? vote<all>
                                       : vote<unanimous>;
  d.expect(mode == "ballot" ? "b32" : "pred");
  const Register result = mode == "ballot" ? d.destination<uint32_t>() : d.destination<bool>();
  d.emit(run, {result}, {d.source<bool>(), d.source<uint32_t>()}).flow = Flow::kMembers;
}

// The operands are the result, the value and the member mask.
template <class F>
void reduce(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Lanes<uint32_t> values = warp.row(instruction.operands[1]);
  const Lanes<uint32_t> members = warp.row(instruction.operands[2]);
  for_each_lane(lanes, [&](int lane) {
    uint32_t result = values[lane];
    for_each_lane(lanes & members[lane] & ~kLaneBit[lane],
                  [&](int other) { result = F{}(result, values[other]); });
    warp.row(instruction.operands[0])[lane] = result;
  });
}

void decode_reduction(Decoder& d) {
  d.expect("sync");
  const std::string_view name = d.take_one({"add", "min", "max"});
  const auto emit = [&]<class F>(F) {
    const Register result = d.destination<uint32_t>();
    d.emit(reduce<F>, {result}, {d.source<uint32_t>(), d.source<uint32_t>()}).flow = Flow::kMembers;
  };
  d.with_type(
      [&]<class T>(T) {
        if (name == "min") return emit([](T a, T b) { return std::min(a, b); });
        if (name == "max") return emit([](T a, T b) { return std::max(a, b); });
        emit([](uint32_t a, uint32_t b) { return a + b; });
      },
      As<int32_t>{"s32"}, As<uint32_t>{"u32"});
}

// The manual promises only a fixed choice. CUTLASS relies on the lowest lane.
void elect(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Lanes<uint32_t> members = warp.row(instruction.operands[2]);
  for_each_lane(lanes, [&](int lane) {
    const int leader = first_lane(lanes & members[lane]);
    warp.row(instruction.operands[0])[lane] = leader;
    warp.row(instruction.operands[1])[lane] = lane == leader;
  });
}

void decode_election(Decoder& d) {
  d.require_hopper();
  d.expect("sync");
  const auto outputs = d.next_list(2);
  d.emit(elect, {d.destination(outputs[0]), d.destination(outputs[1], Width::kPredicate)},
         {d.source<uint32_t>()})
      .flow = Flow::kMembers;
}

void match(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Lanes<uint32_t> values = warp.row(instruction.operands[1]);
  const Lanes<uint32_t> members = warp.row(instruction.operands[2]);
  for_each_lane(lanes, [&](int lane) {
    Lanes<uint32_t> same;
    for (int other = 0; other < kLanes; ++other) same[other] = values[other] == values[lane];
    warp.row(instruction.operands[0])[lane] = lanes & members[lane] & lanes_where(same);
  });
}

void decode_match(Decoder& d) {
  d.expect_all({"any", "sync", "b32"});
  const Register result = d.destination<uint32_t>();
  d.emit(match, {result}, {d.source<uint32_t>(), d.source<uint32_t>()}).flow = Flow::kMembers;
}

void read_active_lanes(Warp& warp, const Instruction& instruction, Mask lanes) {
  for_each_lane(lanes, [&](int lane) { warp.row(instruction.operands[0])[lane] = lanes; });
}

}  // namespace

void add_collectives(Rules& rules) {
  rules.any_type["shfl"] = decode_shuffle;
  rules.any_type["vote"] = decode_vote;
  rules.any_type["redux"] = decode_reduction;
  rules.any_type["match"] = decode_match;
  rules.any_type["elect"] = decode_election;
  rules.any_type["activemask"] = [](Decoder& d) {
    d.expect("b32");
    d.emit(read_active_lanes, {d.destination<uint32_t>()}, {});
  };
}

}  // namespace gpusim
