#include "test/gpusim/instructions/float_modes.h"

#include <cmath>
#include <limits>

namespace gpusim {
namespace {

constexpr auto kFlush = [](float a) {
  return std::abs(a) < std::numeric_limits<float>::min() ? std::copysign(0.0F, a) : a;
};

void change_host_rounding(Warp&, const Instruction& instruction, Mask) {
  std::fesetround(static_cast<int>(instruction.immediate));
}

}  // namespace

FloatModes::FloatModes(Decoder& d) : d_(d), flushes_(d.take("ftz")), saturates_(d.take("sat")) {
  const std::string_view rounding = d.take_any({"rn", "rz", "rm", "rp"});
  if (rounding == "rz") rounding_ = FE_TOWARDZERO;
  if (rounding == "rm") rounding_ = FE_DOWNWARD;
  if (rounding == "rp") rounding_ = FE_UPWARD;
}

Register FloatModes::flushed(Decoder& d, Register value) { return d.compute(kFlush, {value}); }

// The scheduler never leaves a path in the middle of a statement, so no other code sees the change.
void FloatModes::set_rounding(int mode) const {
  if (rounding_ != FE_TONEAREST) d_.emit(change_host_rounding, {}, {}).immediate = mode;
}

void FloatModes::finish(Register output, bool single) const {
  if (flushes_ && single) d_.compute(kFlush, output, {output});
  if (!saturates_) return;
  if (!single) d_.reject(".sat is supported only for f32");
  d_.compute([](float a) { return a > 1 ? 1.0F : a > 0 ? a : 0.0F; }, output, {output});
}

}  // namespace gpusim
