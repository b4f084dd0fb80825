// Arithmetic in f32 and f64. The .approx forms get the host's accurate results.
#include <cmath>

#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/float_math.h"
#include "test/gpusim/instructions/float_modes.h"
#include "test/gpusim/instructions/types.h"

namespace gpusim {
namespace {

// Applies the generic lambda F to as many operands as it takes.
template <class F>
void arithmetic(Decoder& d, F) {
  const FloatModes modes(d);
  with_float(d, [&]<class T>(T) {
    constexpr bool kSingle = std::is_same_v<T, float>;
    if constexpr (std::is_invocable_v<F, T>) {
      modes.lanewise([](T a) -> T { return F{}(a); }, kSingle);
    } else if constexpr (std::is_invocable_v<F, T, T>) {
      modes.lanewise([](T a, T b) -> T { return F{}(a, b); }, kSingle);
    } else {
      modes.lanewise([](T a, T b, T c) -> T { return F{}(a, b, c); }, kSingle);
    }
  });
}

template <class F>
void approximate(Decoder& d, F f) {
  d.expect("approx");
  arithmetic(d, f);
}

}  // namespace

void add_floating_point(Rules& rules) {
  auto& rule = rules.floating;
  rule["add"] = [](Decoder& d) { arithmetic(d, [](auto a, auto b) { return a + b; }); };
  rule["sub"] = [](Decoder& d) { arithmetic(d, [](auto a, auto b) { return a - b; }); };
  rule["mul"] = [](Decoder& d) { arithmetic(d, [](auto a, auto b) { return a * b; }); };
  rule["fma"] = rule["mad"] = [](Decoder& d) {
    arithmetic(d, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
  };
  rule["neg"] = [](Decoder& d) { arithmetic(d, [](auto a) { return -a; }); };
  rule["abs"] = [](Decoder& d) { arithmetic(d, [](auto a) { return std::abs(a); }); };
  rule["min"] = [](Decoder& d) { arithmetic(d, [](auto a, auto b) { return minimum(a, b); }); };
  rule["max"] = [](Decoder& d) { arithmetic(d, [](auto a, auto b) { return maximum(a, b); }); };
  rule["copysign"] = [](Decoder& d) {
    arithmetic(d, [](auto sign, auto magnitude) { return std::copysign(magnitude, sign); });
  };
  rule["div"] = [](Decoder& d) {
    d.take_any({"approx", "full"});
    arithmetic(d, [](auto a, auto b) { return a / b; });
  };
  rule["rcp"] = [](Decoder& d) {
    d.take("approx");
    arithmetic(d, [](auto a) { return 1 / a; });
  };
  rule["sqrt"] = [](Decoder& d) {
    d.take("approx");
    arithmetic(d, [](auto a) { return std::sqrt(a); });
  };
  rule["rsqrt"] = [](Decoder& d) { approximate(d, [](auto a) { return 1 / std::sqrt(a); }); };
  rule["ex2"] = [](Decoder& d) { approximate(d, [](auto a) { return std::exp2(a); }); };
  rule["lg2"] = [](Decoder& d) { approximate(d, [](auto a) { return std::log2(a); }); };
  rule["sin"] = [](Decoder& d) { approximate(d, [](auto a) { return std::sin(a); }); };
  rule["cos"] = [](Decoder& d) { approximate(d, [](auto a) { return std::cos(a); }); };
  rule["tanh"] = [](Decoder& d) { approximate(d, [](auto a) { return std::tanh(a); }); };
}

}  // namespace gpusim
