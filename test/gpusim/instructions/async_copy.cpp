// cp.async. A copy poisons its destination at once and lands only when it is waited for, which is
// as late as hardware may be.
#include <algorithm>
#include <array>
#include <cstring>

#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/memory.h"

namespace gpusim {
namespace {

template <uint32_t kBytes>
void issue(Warp& warp, const Instruction& instruction, Mask lanes) {
  constexpr Access kSource{Access::kRead, kBytes, 1};
  AsyncCopy copy{.lanes = lanes,
                 .bytes = kBytes,
                 .to = locate(warp, instruction, lanes, {Access::kWrite, kBytes}),
                 .source_bytes = warp.row(instruction.operands[2]),
                 .group = warp.committed_groups};
  Mask whole = 0;
  for_each_lane(lanes, [&](int lane) {
    poison(copy.to[lane], kBytes);
    if (copy.source_bytes[lane] == kBytes) whole |= kLaneBit[lane];
  });
  if (whole != 0) copy.from = locate(warp, instruction, whole, kSource);
  for_each_lane(lanes & ~whole, [&](int lane) {
    const uint32_t bytes = copy.source_bytes[lane];
    if (bytes > kBytes) fault(warp, instruction, lane, "the source size exceeds the copy's size");
    if (bytes > 0) copy.from[lane] = locate_lane(warp, instruction, lane, kSource, bytes);
  });
  warp.copies.push_back(copy);
}

void commit(Warp& warp, const Instruction&, Mask lanes) {
  for_each_lane(lanes, [&](int lane) { ++warp.committed_groups[lane]; });
}

// Lands every committed group but the newest `immediate`.
void wait(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (AsyncCopy& copy : warp.copies) {
    for_each_lane(lanes & copy.lanes, [&](int lane) {
      if (warp.committed_groups[lane] - copy.group[lane] <= instruction.immediate) return;
      const uint32_t read = copy.source_bytes[lane];
      if (read > 0) std::memcpy(copy.to[lane], copy.from[lane], read);
      if (read < copy.bytes) std::memset(copy.to[lane] + read, 0, copy.bytes - read);
      copy.lanes &= ~kLaneBit[lane];
    });
  }
  std::erase_if(warp.copies, [](const AsyncCopy& copy) { return copy.lanes == 0; });
}

void decode_copy(Decoder& d) {
  const bool bypasses_l1 = d.take_one({"cg", "ca"}) == "cg";
  d.take_one({"shared", "shared::cta"});
  d.expect("global");
  take_cache_hints(d);
  std::array<Address, 2> addresses;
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
    if (d.take("commit_group")) {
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
