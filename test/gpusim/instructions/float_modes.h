// Rounding, .ftz and .sat. Each becomes an instruction of its own around the arithmetic, so that
// the arithmetic needs only one handler.
#pragma once

#include <cfenv>

#include "test/gpusim/decode/decoder.h"

namespace gpusim {

class FloatModes {
 public:
  // Takes whichever of the modifiers are present.
  explicit FloatModes(Decoder& d);

  // Like Decoder::lanewise. `single_inputs` says whether .ftz applies to the inputs.
  template <class F>
  void lanewise(F f, bool single_inputs) const {
    using Result = typename Lanewise<F>::Result;
    const Register output = d_.destination<Result>();
    std::vector<Register> inputs = d_.sources(Lanewise<F>::kInputs);
    if (flushes_ && single_inputs) {
      for (Register& input : inputs) input = flushed(d_, input);
    }
    set_rounding(rounding_);
    d_.compute(f, output, inputs);
    set_rounding(FE_TONEAREST);
    finish(output, std::is_same_v<Result, float>);
  }

  // The next operand, for instructions that take .ftz and no other mode.
  template <class T>
  static Register source(Decoder& d) {
    const Register value = d.source<T>();
    return std::is_same_v<T, float> && d.take("ftz") ? flushed(d, value) : value;
  }

  static Register flushed(Decoder& d, Register value);

 private:
  void set_rounding(int mode) const;
  void finish(Register output, bool single) const;

  Decoder& d_;
  int rounding_ = FE_TONEAREST;
  bool flushes_;
  bool saturates_;
};

}  // namespace gpusim
