// The mbarrier instructions. The state that an arrival returns is the number of its phase.
#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/memory.h"
#include "test/gpusim/machine/mbarrier.h"

namespace gpusim {
namespace {

// Calls `visit(first actor, lanes, place)` for each mbarrier that some lanes name.
template <class Visit>
void for_each_mbarrier(Warp& warp, const Instruction& instruction, Mask lanes, const Visit& visit) {
  const Lanes<uint64_t> addresses = addresses_of(warp, instruction, 0);
  while (lanes != 0) {
    const Actor actor{warp, instruction, first_lane(lanes)};
    Mask same = 0;
    for_each_lane(lanes, [&](int lane) {
      if (addresses[lane] == addresses[actor.lane]) same |= kLaneBit[lane];
    });
    visit(actor, same,
          mbarrier_place(actor, instruction.addresses[0].space, addresses[actor.lane]));
    lanes &= ~same;
  }
}

void initialise(Warp& warp, const Instruction& instruction, Mask lanes) {
  for_each_mbarrier(warp, instruction, lanes, [&](const Actor& actor, Mask same, size_t place) {
    create_mbarrier(actor, place, warp.row(instruction.operands[1])[actor.lane]);
    warp.knowledge.learn(same, mbarrier_at(actor, place).agent, Mbarrier::kInitialisedTime);
  });
}

void invalidate(Warp& warp, const Instruction& instruction, Mask lanes) {
  for_each_mbarrier(warp, instruction, lanes, [&](const Actor& actor, Mask, size_t place) {
    destroy_mbarrier(actor, place);
  });
}

// state = arrive(address, bytes to expect, arrivals)
template <bool kReleases>
void arrive(Warp& warp, const Instruction& instruction, Mask lanes) {
  Lanes<uint64_t> states{};
  for_each_mbarrier(warp, instruction, lanes, [&](const Actor& first, Mask same, size_t place) {
    Mbarrier& barrier = mbarrier_at(first, place);
    if (warp.cluster().rank_at(place) != warp.block->rank) {
      // Over once any later release of the thread is known, or the phase, if it releases nothing.
      const Use use(warp, instruction, first.lane, true);
      barrier.remote_arrivals.insert_or_assign(
          use.agents + first.lane,
          kReleases ? use : use.until(barrier.agent, barrier.end_of_phase()));
    }
    if (kReleases) warp.knowledge.release(same, barrier.gathered);
    barrier.gathered.join(warp.fenced);
    for_each_lane(same, [&](int lane) {
      const auto operand = [&](int i) {
        return from_cell<int32_t>(warp.row(instruction.operands[i])[lane]);
      };
      states[lane] = barrier.phase;
      advance({warp, instruction, lane}, barrier, operand(2), operand(3));
    });
  });
  warp.write(instruction.operands[0], states, lanes);
  // Those that it frees go first, and so find out soonest if they were freed too early.
  warp.pause = Pause::kYield;
}

// done = test(address, parity of the phase to wait for)
void test(Warp& warp, const Instruction& instruction, Mask lanes) {
  Lanes<uint32_t> done{};
  const auto& parities = warp.row(instruction.operands[2]);
  for_each_mbarrier(warp, instruction, lanes, [&](const Actor& actor, Mask same, size_t place) {
    if (warp.cluster().rank_at(place) != warp.block->rank) {
      actor.fault("a thread cannot wait on an mbarrier of another block");
    }
    const Mbarrier& barrier = mbarrier_at(actor, place);
    for_each_lane(same, [&](int lane) { done[lane] = (barrier.phase ^ parities[lane]) & 1; });
    if (const Mask passing = same & lanes_where(done)) {
      warp.knowledge.acquire(passing, barrier.completed);
    }
  });
  warp.write(instruction.operands[0], done, lanes);
  if (lanes_where(done) != lanes) warp.pause = Pause::kYield;
}

void decode_mbarrier(Decoder& d) {
  const std::string_view name =
      d.take_one({"arrive", "init", "inval", "try_wait", "test_wait", "expect_tx"});
  const bool releases = d.take_any({"release", "acquire", "relaxed"}) != "relaxed";
  d.take_any({"cta", "cluster"});
  d.expect("b64");
  const Space space = take_space(d);
  const auto emit = [&](Handler run, const std::vector<Register>& outputs, const auto& more) {
    Address address;
    std::vector inputs = {d.next_address(space, address)};
    for (const Register input : more()) inputs.push_back(input);
    Instruction& instruction = d.emit(run, outputs, inputs);
    instruction.addresses = {address};
    instruction.flow = Flow::kMayPause;
  };
  using Inputs = std::vector<Register>;

  if (name == "init") return emit(initialise, {}, [&] { return Inputs{d.source<uint32_t>()}; });
  if (name == "inval") return emit(invalidate, {}, [] { return Inputs{}; });
  if (name == "expect_tx") {
    return emit(arrive<false>, {d.temporary(Width::kDoubleWord)}, [&] {
      return Inputs{d.source<uint32_t>(), d.constant(0)};
    });
  }
  if (name == "arrive") {
    return emit(releases ? arrive<true> : arrive<false>, {d.destination<uint64_t>()}, [&] {
      if (d.take("expect_tx")) return Inputs{d.source<uint32_t>(), d.constant(1)};
      return Inputs{d.constant(0), d.has_operand() ? d.source<uint32_t>() : d.constant(1)};
    });
  }
  if (!releases) d.reject("a relaxed wait is not supported");
  d.take("parity");
  emit(test, {d.destination<bool>()}, [&] {
    const Register parity_or_state = d.source<uint32_t>();
    if (name == "try_wait" && d.has_operand()) d.next();  // how long it may sleep
    return Inputs{parity_or_state};
  });
}

}  // namespace

void add_mbarriers(Rules& rules) { rules.any_type["mbarrier"] = decode_mbarrier; }

}  // namespace gpusim
