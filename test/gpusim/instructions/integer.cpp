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
    with_cell(d, [&]<class T>(T) { d.lanewise([](T a, T b) { return a + b; }); });
  };
  rule["sub"] = [](Decoder& d) {
    with_cell(d, [&]<class T>(T) { d.lanewise([](T a, T b) { return a - b; }); });
  };
  rule["neg"] = [](Decoder& d) {
    with_cell(d, [&]<class T>(T) { d.lanewise([](T a) { return negate(a); }); });
  };
  rule["mul"] = multiply<false>;
  rule["mad"] = multiply<true>;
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
