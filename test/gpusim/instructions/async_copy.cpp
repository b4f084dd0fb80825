// cp.async. A copy counts as writing its destination from when it is issued until it is waited for.
#include <algorithm>
#include <cstring>

#include "test/gpusim/core/settings.h"
#include "test/gpusim/instructions/bulk_copy.h"
#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/memory.h"
#include "test/gpusim/machine/mbarrier.h"

namespace gpusim {
namespace {

void move_data(const AsyncCopy& copy, int lane) {
  const uint32_t read = copy.source_bytes[lane];
  if (read > 0) std::memcpy(copy.to[lane], copy.from[lane], read);
  if (read < copy.bytes) std::memset(copy.to[lane] + read, 0, copy.bytes - read);
}

template <uint32_t kBytes>
void issue(Warp& warp, const Instruction& instruction, Mask lanes) {
  AsyncCopy copy{
      .instruction = &instruction,
      .lanes = lanes,
      .bytes = kBytes,
      .to = locate(warp, instruction, lanes, {Access::kWrite, kBytes, 0, Engine::kCpAsync}),
      .source_bytes = warp.row(instruction.operands[2]),
      .group = warp.committed_groups};
  Mask whole = 0;
  for_each_lane(lanes, [&](int lane) {
    if (copy.source_bytes[lane] == kBytes) whole |= kLaneBit[lane];
  });
  if (whole != 0) copy.from = locate(warp, instruction, whole, {Access::kRead, kBytes, 1});
  for_each_lane(lanes & ~whole, [&](int lane) {
    const uint32_t bytes = copy.source_bytes[lane];
    if (bytes > kBytes) fault(warp, instruction, lane, "the source size exceeds the copy's size");
    if (bytes == 0) return;
    const uint64_t address = addresses_of(warp, instruction, 1)[lane];
    copy.from[lane] =
        locate_range({warp, instruction, lane}, {Space::kGlobal, address, bytes, kBytes, false});
  });
  if (settings().eager_copies) for_each_lane(lanes, [&](int lane) { move_data(copy, lane); });
  warp.copies.push_back(copy);
}

// Lands one lane's part, as the write that `write` describes.
void land(Warp& warp, AsyncCopy& copy, int lane, const Use& write) {
  if (!settings().eager_copies) move_data(copy, lane);
  warp.cluster().history.settle(write, warp.cluster().place_of(copy.to[lane]), copy.bytes);
  copy.lanes &= ~kLaneBit[lane];
}

void commit(Warp& warp, const Instruction&, Mask lanes) {
  for_each_lane(lanes, [&](int lane) { ++warp.committed_groups[lane]; });
}

// Lands every committed group but the newest `immediate`, as if its thread had just written it.
void wait(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (AsyncCopy& copy : warp.copies) {
    for_each_lane(lanes & copy.lanes, [&](int lane) {
      if (warp.committed_groups[lane] - copy.group[lane] <= instruction.immediate) return;
      land(warp, copy, lane, Use(warp, *copy.instruction, lane, true));
    });
  }
  std::erase_if(warp.copies, [](const AsyncCopy& copy) { return copy.lanes == 0; });
}

// Leaves all of a thread's copies to the present phase of an mbarrier.
void hand_over(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Lanes<uint64_t> addresses = addresses_of(warp, instruction, 0);
  for_each_lane(lanes, [&](int lane) {
    const Actor actor{warp, instruction, lane};
    Mbarrier& barrier =
        mbarrier_at(actor, mbarrier_place(actor, instruction.addresses[0].space, addresses[lane]));
    for (AsyncCopy& copy : warp.copies) {
      if ((copy.lanes & kLaneBit[lane]) == 0) continue;
      const Use write(warp, *copy.instruction, lane, true, Engine::kCpAsync);
      land(warp, copy, lane, write.until(barrier.agent, barrier.end_of_phase()));
    }
    advance(actor, barrier, 0, static_cast<int32_t>(instruction.immediate));
  });
  std::erase_if(warp.copies, [](const AsyncCopy& copy) { return copy.lanes == 0; });
}

void decode_hand_over(Decoder& d) {
  d.expect_all({"arrive", "b64"});
  Address address;
  Instruction& instruction = d.emit(hand_over, {}, {d.next_address(take_space(d), address)});
  instruction.addresses = {address};
  instruction.immediate = d.take("noinc");  // otherwise it adds the arrival that it then takes
}

void decode_copy(Decoder& d) {
  const bool bypasses_l1 = d.take_one({"cg", "ca"}) == "cg";
  d.take_one({"shared", "shared::cta"});
  d.expect("global");
  take_cache_hints(d);
  Addresses addresses;
  const Register to = d.next_address(Space::kShared, addresses[0]);
  const Register from = d.next_address(Space::kGlobal, addresses[1]);
  const uint32_t bytes = d.next_constant();
  if (bytes != 16 && (bypasses_l1 || (bytes != 4 && bytes != 8))) d.reject("invalid copy size");
  const Register source_bytes = d.has_operand() ? d.source<uint32_t>() : d.constant(bytes);
  const Handler run = bytes == 16 ? issue<16> : bytes == 8 ? issue<8> : issue<4>;
  d.emit(run, {}, {to, from, source_bytes}).addresses = addresses;
}

}  // namespace

void add_async_copies(Rules& rules) {
  rules.any_type["cp"] = [](Decoder& d) {
    d.expect("async");
    if (d.take("bulk")) {
      decode_bulk_copy(d);
    } else if (d.take("mbarrier")) {
      decode_hand_over(d);
    } else if (d.take("commit_group")) {
      d.emit(commit, {}, {});
    } else if (d.take("wait_group")) {
      d.emit(wait, {}, {}).immediate = d.next_constant();
    } else if (d.take("wait_all")) {
      d.emit(commit, {}, {});
      d.emit(wait, {}, {});
    } else {
      decode_copy(d);
    }
  };
}

}  // namespace gpusim
