// Logic, shifts and bit fields.
#include <algorithm>
#include <bit>
#include <functional>

#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/types.h"

namespace gpusim {
namespace {

template <class T>
T shift_left(T a, uint32_t count) {
  return count < kBits<T> ? a << count : 0;
}

template <class T>
T shift_right(T a, uint32_t count) {
  if (!std::is_signed_v<T> && count >= kBits<T>) return 0;
  return a >> std::min(count, kBits<T> - 1);
}

template <class T>
T low_bits(uint32_t count) {
  return ~shift_left(~T{0}, count);
}

template <class T>
T extract_field(T a, uint32_t position, uint32_t length) {
  using U = std::make_unsigned_t<T>;
  position &= 0xff;
  length &= 0xff;
  const U field = shift_right(a, position);
  const bool negative =
      std::is_signed_v<T> && length > 0 && (field >> (std::min(length, kBits<T>) - 1) & 1) != 0;
  return static_cast<T>(negative ? field | ~low_bits<U>(length) : field & low_bits<U>(length));
}

template <class T>
T insert_field(T field, T base, uint32_t position, uint32_t length) {
  const T place = shift_left(low_bits<T>(length & 0xff), position & 0xff);
  return (base & ~place) | (shift_left(field, position & 0xff) & place);
}

template <class T>
T reverse_bits(T a) {
  T reversed = 0;
  for (uint32_t bit = 0; bit < kBits<T>; ++bit) reversed = reversed << 1 | (a >> bit & 1);
  return reversed;
}

// Each nibble of the selector picks one of eight bytes; its top bit asks for that byte's sign.
uint32_t permute_bytes(uint32_t a, uint32_t b, uint32_t selector) {
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i) {
    const uint32_t nibble = selector >> 4 * i;
    const uint32_t byte = ((nibble & 4) != 0 ? b : a) >> 8 * (nibble & 3) & 0xff;
    result |= ((nibble & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

uint32_t look_up(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  uint32_t result = 0;
  for (int row = 0; row < 8; ++row) {
    const uint32_t matching = (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    result |= matching & -(table >> row & 1);
  }
  return result;
}

template <class Operation>
void logic(Decoder& d) {
  with_cell_or_predicate(
      d, [&]<class T>(T) { d.lanewise([](T a, T b) -> T { return Operation{}(a, b); }); });
}

void funnel_shift(Decoder& d) {
  const bool left = d.take_one({"l", "r"}) == "l";
  const bool clamps = d.take_one({"clamp", "wrap"}) == "clamp";
  d.expect("b32");
  const Register result = d.destination<uint32_t>();
  std::vector inputs = {d.source<uint32_t>(), d.source<uint32_t>(), d.source<uint32_t>(),
                        d.constant(clamps ? UINT32_MAX : 31), d.constant(left)};
  d.compute(
      [](uint32_t low, uint32_t high, uint32_t count, uint32_t count_mask, uint32_t leftwards) {
        count = std::min(count & count_mask, 32U);
        return static_cast<uint32_t>((uint64_t{high} << 32 | low) >>
                                     (leftwards ? 32 - count : count));
      },
      result, inputs);
}

template <class F>
void with_bits(Decoder& d, const F& rule) {
  d.with_type(rule, As<uint32_t>{"b32"}, As<uint64_t>{"b64"});
}

}  // namespace

void add_bit_operations(Rules& rules) {
  auto& rule = rules.any_type;
  rule["and"] = logic<std::bit_and<>>;
  rule["or"] = logic<std::bit_or<>>;
  rule["xor"] = logic<std::bit_xor<>>;
  rule["not"] = [](Decoder& d) {
    with_cell_or_predicate(
        d, [&]<class T>(T) { d.lanewise([](T a) -> T { return a ^ static_cast<T>(-1); }); });
  };
  rule["lop3"] = [](Decoder& d) {
    d.expect("b32");
    d.lanewise([](uint32_t a, uint32_t b, uint32_t c, uint32_t t) { return look_up(a, b, c, t); });
  };
  rule["shl"] = [](Decoder& d) {
    with_cell(d, [&]<class T>(T) { d.lanewise([](T a, uint32_t n) { return shift_left(a, n); }); });
  };
  rule["shr"] = [](Decoder& d) {
    with_integer(
        d, [&]<class T>(T) { d.lanewise([](T a, uint32_t n) { return shift_right(a, n); }); });
  };
  rule["shf"] = funnel_shift;
  rule["bfe"] = [](Decoder& d) {
    with_integer(d, [&]<class T>(T) {
      if constexpr (sizeof(T) == 2) {
        d.reject("unsupported type");
      } else {
        d.lanewise([](T a, uint32_t at, uint32_t length) { return extract_field(a, at, length); });
      }
    });
  };
  rule["bfi"] = [](Decoder& d) {
    with_bits(d, [&]<class T>(T) {
      d.lanewise(
          [](T a, T b, uint32_t at, uint32_t length) { return insert_field(a, b, at, length); });
    });
  };
  rule["bmsk"] = [](Decoder& d) {
    d.expect_all({"clamp", "b32"});
    d.lanewise(
        [](uint32_t at, uint32_t length) { return shift_left(low_bits<uint32_t>(length), at); });
  };
  rule["prmt"] = [](Decoder& d) {
    d.expect("b32");
    d.lanewise([](uint32_t a, uint32_t b, uint32_t c) { return permute_bytes(a, b, c); });
  };
  rule["popc"] = [](Decoder& d) {
    with_bits(d, [&]<class T>(T) { d.lanewise([](T a) { return std::popcount(a); }); });
  };
  rule["clz"] = [](Decoder& d) {
    with_bits(d, [&]<class T>(T) { d.lanewise([](T a) { return std::countl_zero(a); }); });
  };
  rule["brev"] = [](Decoder& d) {
    with_bits(d, [&]<class T>(T) { d.lanewise([](T a) { return reverse_bits(a); }); });
  };
  rule["bfind"] = [](Decoder& d) {
    const bool as_shift = d.take("shiftamt");
    d.with_type(
        [&]<class T>(T) {
          if (as_shift) {
            d.lanewise([](T a) { return a == 0 ? -1 : std::countl_zero(a); });
          } else {
            d.lanewise([](T a) { return static_cast<int>(std::bit_width(a)) - 1; });
          }
        },
        As<uint32_t>{"u32"}, As<uint64_t>{"u64"});
  };
}

}  // namespace gpusim
