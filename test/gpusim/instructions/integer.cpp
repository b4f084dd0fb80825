// Integer arithmetic. It wraps, so sums and products are formed in unsigned types.
#include <algorithm>

#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/types.h"

namespace gpusim {
namespace {

// Holds any product of two values of T.
template <class T>
using Wide = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 2, int32_t,
                       std::conditional_t<sizeof(T) == 4, int64_t, __int128_t>>,
    std::conditional_t<sizeof(T) == 2, uint32_t,
                       std::conditional_t<sizeof(T) == 4, uint64_t, __uint128_t>>>;

template <class T>
T negate(T a) {
  return static_cast<T>(-static_cast<Cell<T>>(a));
}

// The next two operands' sum or difference, or a part of their product plus a third, with carries.
template <bool kSubtracts, bool kMultiplies = false>
void with_carry(Decoder& d, bool carries_in, bool carries_out) {
  const bool high = kMultiplies && d.take_one({"lo", "hi"}) == "hi";
  d.with_type(
      [&]<class T>(T) {
        using U = Cell<T>;
        const Register result = d.destination<T>();
        Register first = d.source<T>();
        if constexpr (kMultiplies) {
          first = d.compute([](T a, T b, uint32_t shift) -> T { return Wide<T>{a} * b >> shift; },
                            {first, d.source<T>(), d.constant(high ? kBits<T> : 0)});
        }
        const std::vector inputs = {first, d.source<T>(), carries_in ? d.carry() : d.constant(0)};
        using Sum =
            decltype([](Wide<U> a, U b, uint32_t c) { return kSubtracts ? a - b - c : a + b + c; });
        const Register carry = d.compute(
            [](U a, U b, uint32_t c) -> uint32_t { return Sum{}(a, b, c) >> kBits<T> & 1; },
            inputs);
        d.compute([](U a, U b, uint32_t c) -> U { return Sum{}(a, b, c); }, result, inputs);
        if (carries_out) d.compute([](uint32_t c) { return c; }, d.carry(), {carry});
      },
      As<uint32_t>{"u32"}, As<int32_t>{"s32"}, As<uint64_t>{"u64"}, As<int64_t>{"s64"});
}

// mul, and mad, which adds a third operand.
template <bool kAdds>
void multiply(Decoder& d) {
  const auto emit = [&]<class T, class Product>(T, Product) {
    using R = Cell<decltype(Product{}(T{}, T{}))>;
    if constexpr (kAdds) {
      d.lanewise([](T a, T b, R c) -> R { return static_cast<R>(Product{}(a, b)) + c; });
    } else {
      d.lanewise(Product{});
    }
  };
  const std::string_view part = d.take_one({"lo", "hi", "wide"});
  if (part == "lo") {
    return with_cell(d, [&]<class T>(T type) { emit(type, [](T a, T b) { return a * b; }); });
  }
  with_integer(d, [&]<class T>(T type) {
    if (part == "hi") {
      emit(type, [](T a, T b) { return static_cast<T>(Wide<T>{a} * b >> kBits<T>); });
    } else if constexpr (sizeof(T) < 8) {
      emit(type, [](T a, T b) -> Wide<T> { return Wide<T>{a} * b; });
    } else {
      d.reject("a wide product needs operands of 16 or 32 bits");
    }
  });
}

// Dividing by zero does not trap on a GPU, and its result is unspecified: here, all ones.
template <bool kRemainder>
void divide(Decoder& d) {
  with_integer(d, [&]<class T>(T) {
    d.lanewise([](T a, T b) -> T {
      if (b == 0) return static_cast<T>(-1);
      if (std::is_signed_v<T> && b == static_cast<T>(-1)) return kRemainder ? 0 : negate(a);
      return kRemainder ? a % b : a / b;
    });
  });
}

}  // namespace

void add_integer_arithmetic(Rules& rules) {
  auto& rule = rules.any_type;
  rule["add"] = [](Decoder& d) {
    if (d.take("cc")) return with_carry<false>(d, false, true);
    with_cell(d, [&]<class T>(T) { d.lanewise([](T a, T b) { return a + b; }); });
  };
  rule["sub"] = [](Decoder& d) {
    if (d.take("cc")) return with_carry<true>(d, false, true);
    with_cell(d, [&]<class T>(T) { d.lanewise([](T a, T b) { return a - b; }); });
  };
  rule["neg"] = [](Decoder& d) {
    with_cell(d, [&]<class T>(T) { d.lanewise([](T a) { return negate(a); }); });
  };
  rule["mul"] = multiply<false>;
  rule["mad"] = [](Decoder& d) {
    d.take("cc") ? with_carry<false, true>(d, false, true) : multiply<true>(d);
  };
  rule["addc"] = [](Decoder& d) { with_carry<false>(d, true, d.take("cc")); };
  rule["subc"] = [](Decoder& d) { with_carry<true>(d, true, d.take("cc")); };
  rule["madc"] = [](Decoder& d) { with_carry<false, true>(d, true, d.take("cc")); };
  rule["div"] = divide<false>;
  rule["rem"] = divide<true>;
  rule["abs"] = [](Decoder& d) {
    d.with_type([&]<class T>(T) { d.lanewise([](T a) { return a < 0 ? negate(a) : a; }); },
                As<int16_t>{"s16"}, As<int32_t>{"s32"}, As<int64_t>{"s64"});
  };
  rule["min"] = [](Decoder& d) {
    with_integer(d, [&]<class T>(T) { d.lanewise([](T a, T b) -> T { return std::min(a, b); }); });
  };
  rule["max"] = [](Decoder& d) {
    with_integer(d, [&]<class T>(T) { d.lanewise([](T a, T b) -> T { return std::max(a, b); }); });
  };
}

}  // namespace gpusim
