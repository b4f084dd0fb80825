// Arithmetic in f16 and bf16, on one value or a pair. It is done in f32, which is wide enough
// that rounding a sum or a product twice does no harm.
#include <cmath>

#include "test/gpusim/core/floats.h"
#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/float_math.h"

namespace gpusim {
namespace {

float multiply_add(float a, float b, float c) {
  const float nearest = std::fma(a, b, c);
  const double product = double{a} * b;
  // The larger term goes first, so that the smaller is not lost.
  const bool product_leads = std::abs(product) > std::abs(c);
  return round_to_odd(nearest,
                      product_leads ? product - nearest + c : double{c} - nearest + product);
}

// F takes three operands, of which the statement gives the first kOperands.
template <size_t kOperands, class F>
void on_halves(Decoder& d, F) {
  d.take_any({"rn", "approx"});
  const auto emit = [&]<class Format>(Format) {
    const Register result = d.destination<uint32_t>();
    std::vector<Register> inputs = d.sources(std::vector(kOperands, Width::kWord));
    inputs.resize(3, d.constant(0));
    d.compute(
        [](uint32_t a, uint32_t b, uint32_t c) {
          const auto half = [&](int shift) -> uint32_t {
            return Format::narrow(F{}(Format::widen(a >> shift), Format::widen(b >> shift),
                                      Format::widen(c >> shift)));
          };
          return half(16) << 16 | half(0);
        },
        result, inputs);
  };
  d.with_type(emit, As<F16>{"f16"}, As<F16>{"f16x2"}, As<Bf16>{"bf16"}, As<Bf16>{"bf16x2"});
}

}  // namespace

void add_half_arithmetic(Rules& rules) {
  auto& rule = rules.halves;
  rule["add"] = [](Decoder& d) { on_halves<2>(d, [](float a, float b, float) { return a + b; }); };
  rule["sub"] = [](Decoder& d) { on_halves<2>(d, [](float a, float b, float) { return a - b; }); };
  rule["mul"] = [](Decoder& d) { on_halves<2>(d, [](float a, float b, float) { return a * b; }); };
  rule["fma"] = [](Decoder& d) {
    on_halves<3>(d, [](float a, float b, float c) { return multiply_add(a, b, c); });
  };
  rule["neg"] = [](Decoder& d) { on_halves<1>(d, [](float a, float, float) { return -a; }); };
  rule["abs"] = [](Decoder& d) {
    on_halves<1>(d, [](float a, float, float) { return std::abs(a); });
  };
  rule["min"] = [](Decoder& d) {
    on_halves<2>(d, [](float a, float b, float) { return minimum(a, b); });
  };
  rule["max"] = [](Decoder& d) {
    on_halves<2>(d, [](float a, float b, float) { return maximum(a, b); });
  };
}

}  // namespace gpusim
