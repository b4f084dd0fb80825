// The sets of types that instructions accept. Each calls `rule` with a value of the type it finds.
#pragma once

#include "test/gpusim/decode/decoder.h"

namespace gpusim {

template <class F>
void with_integer(Decoder& d, const F& rule) {
  d.with_type(rule, As<int16_t>{"s16"}, As<int32_t>{"s32"}, As<int64_t>{"s64"}, As<uint16_t>{"u16"},
              As<uint32_t>{"u32"}, As<uint64_t>{"u64"}, As<uint16_t>{"b16"}, As<uint32_t>{"b32"},
              As<uint64_t>{"b64"});
}

// For instructions whose low result bits depend on neither sign nor width, nor on what the bits
// mean.
template <class F>
void with_cell(Decoder& d, const F& rule) {
  const std::string_view type =
      d.take_one({"b32", "s32", "u32", "f32", "b16", "s16", "u16", "b64", "s64", "u64", "f64"});
  if (type.ends_with("64")) {
    rule(uint64_t{});
  } else {
    rule(uint32_t{});
  }
}

template <class F>
void with_cell_or_predicate(Decoder& d, const F& rule) {
  if (!d.try_type(rule, As<bool>{"pred"})) with_cell(d, rule);
}

template <class F>
void with_float(Decoder& d, const F& rule) {
  d.with_type(rule, As<float>{"f32"}, As<double>{"f64"});
}

template <class T>
inline constexpr uint32_t kBits = 8 * sizeof(T);

}  // namespace gpusim
