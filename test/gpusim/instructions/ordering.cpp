#include "test/gpusim/instructions/ordering.h"

#include <utility>

namespace gpusim {
namespace {

// All atomics of a cluster share one clock, and every atomic read acquires it. That orders more
// than hardware does, and so can hide a race, but never invents one.
template <bool kReleases>
void publish(Warp& warp, const Instruction&, Mask lanes) {
  if (kReleases) warp.knowledge.release(lanes, warp.cluster().atomics);
  warp.cluster().atomics.join(warp.fenced);
}

void acquire(Warp& warp, const Instruction&, Mask lanes) {
  warp.knowledge.acquire(lanes, warp.cluster().atomics);
}

// A read that finds what it found last time may be a spin, so the others get a turn.
void poll(Warp& warp, const Instruction& instruction, Mask lanes) {
  uint64_t digest = lanes;
  for (const uint32_t operand : instruction.operands) {
    for (const uint32_t word : warp.row(operand)) digest = digest * 0x100000001b3 + word;
  }
  if (std::exchange(warp.polls[&instruction], digest) == digest) {
    warp.pause = Pause::kYield;
  } else {
    warp.cluster().progressed = true;
  }
}

}  // namespace

Ordering::Ordering(Decoder& d, Default otherwise)
    : d_(d),
      semantics_(d.take_any({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel"})),
      atomic_(semantics_.empty() ? otherwise == kAtomic
                                 : semantics_ != "weak" && semantics_ != "volatile") {
  if (atomic_) d.take_any({"cta", "cluster", "gpu", "sys"});
}

void Ordering::before_write() const {
  const bool releases = semantics_ == "release" || semantics_ == "acq_rel";
  if (atomic_) d_.emit(releases ? publish<true> : publish<false>, {}, {});
}

void Ordering::after_read(Register address, Register value) const {
  if (atomic_) d_.emit(acquire, {}, {});
  if (atomic_ || semantics_ == "volatile")
    d_.emit(poll, {}, {address, value}).flow = Flow::kMayPause;
}

}  // namespace gpusim
