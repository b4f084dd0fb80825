// cvt, between integers, f32, f64 and the 16-bit formats.
#include <cmath>
#include <limits>

#include "test/gpusim/core/floats.h"
#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/float_math.h"
#include "test/gpusim/instructions/float_modes.h"
#include "test/gpusim/instructions/types.h"

namespace gpusim {
namespace {

template <class F>
void with_number(Decoder& d, const F& rule) {
  if (d.try_type(rule, As<float>{"f32"}, As<double>{"f64"}, As<int8_t>{"s8"}, As<uint8_t>{"u8"})) {
    return;
  }
  with_integer(d, rule);
}

template <class To, class From>
To saturate(From whole) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(whole)) {
    const bool top_bit = sizeof(To) == 8 || sizeof(From) == 8;
    return top_bit ? static_cast<To>(uint64_t{1} << (kBits<To> - 1)) : 0;
  }
  if (whole >= static_cast<From>(Limits::max())) return Limits::max();
  return whole <= static_cast<From>(Limits::min()) ? Limits::min() : static_cast<To>(whole);
}

template <class T>
Register round_to_whole(Decoder& d, std::string_view mode, Register result, Register value) {
  if (mode == "rzi") return d.compute([](T a) { return std::trunc(a); }, result, {value});
  if (mode == "rmi") return d.compute([](T a) { return std::floor(a); }, result, {value});
  if (mode == "rpi") return d.compute([](T a) { return std::ceil(a); }, result, {value});
  return d.compute([](T a) { return std::nearbyint(a); }, result, {value});
}

template <class To, class From>
void convert(Decoder& d) {
  constexpr auto kCast = [](From a) { return static_cast<To>(a); };
  if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    d.lanewise(kCast);
  } else if constexpr (std::is_integral_v<To>) {
    const std::string_view mode = d.take_one({"rzi", "rni", "rmi", "rpi"});
    d.take("sat");  // implied
    const Register result = d.destination<To>();
    const Register value = FloatModes::source<From>(d);
    const Register whole = round_to_whole<From>(d, mode, d.temporary(kWidthOf<From>), value);
    d.compute([](From a) { return saturate<To>(a); }, result, {whole});
  } else {
    if constexpr (std::is_same_v<To, From>) {
      if (const auto mode = d.take_any({"rzi", "rni", "rmi", "rpi"}); !mode.empty()) {
        const Register result = d.destination<To>();
        round_to_whole<To>(d, mode, result, FloatModes::source<From>(d));
        return;
      }
    }
    FloatModes(d).lanewise(kCast, std::is_same_v<From, float>);
  }
}

template <class Format>
void narrow(Decoder& d, bool pair) {
  d.expect("rn");
  if (pair) {
    d.expect("f32");
    d.lanewise([](float high, float low) {
      return uint32_t{Format::narrow(high)} << 16 | Format::narrow(low);
    });
  } else {
    with_number(d, [&]<class From>(From) {
      d.lanewise([](From a) {
        const auto nearest = static_cast<float>(a);
        if constexpr (std::is_same_v<From, float>) return Format::narrow(nearest);
        return Format::narrow(round_to_odd(nearest, static_cast<long double>(a) - nearest));
      });
    });
  }
}

void decode_conversion(Decoder& d) {
  const bool pair = d.peek_type().ends_with("x2");
  const auto to_narrow = [&]<class Format>(Format) { narrow<Format>(d, pair); };
  if (d.try_type(to_narrow, As<Bf16>{"bf16"}, As<Bf16>{"bf16x2"}, As<F16>{"f16"},
                 As<F16>{"f16x2"})) {
    return;
  }
  with_number(d, [&]<class To>(To) {
    const auto from_narrow = [&]<class Format>(Format) {
      if constexpr (std::is_integral_v<To>) {
        d.expect("rzi");
        d.lanewise([](uint16_t a) { return saturate<To>(std::trunc(Format::widen(a))); });
      } else {
        d.lanewise([](uint16_t a) -> To { return Format::widen(a); });
      }
    };
    if (d.try_type(from_narrow, As<Bf16>{"bf16"}, As<F16>{"f16"})) return;
    with_number(d, [&]<class From>(From) { convert<To, From>(d); });
  });
}

}  // namespace

void add_conversions(Rules& rules) { rules.any_type["cvt"] = decode_conversion; }

}  // namespace gpusim
