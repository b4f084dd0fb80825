// Comparison and selection.
#include <cmath>

#include "test/gpusim/core/floats.h"
#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/float_modes.h"
#include "test/gpusim/instructions/types.h"

namespace gpusim {
namespace {

// Passes `emit` the lambda for one of the six relations, which are all false for a NaN.
template <class T, class Emit>
void with_relation(std::string_view relation, const Emit& emit) {
  if (relation == "eq") emit([](T a, T b) { return a == b; });
  if (relation == "ne") emit([](T a, T b) { return a < b || b < a; });
  if (relation == "lt" || relation == "lo") emit([](T a, T b) { return a < b; });
  if (relation == "le" || relation == "ls") emit([](T a, T b) { return a <= b; });
  if (relation == "gt" || relation == "hi") emit([](T a, T b) { return a > b; });
  if (relation == "ge" || relation == "hs") emit([](T a, T b) { return a >= b; });
}

void compare_integers(Decoder& d, Register result) {
  const std::string_view relation =
      d.take_one({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"});
  with_integer(d, [&]<class T>(T) {
    const std::vector values = {d.source<T>(), d.source<T>()};
    with_relation<T>(relation, [&](auto f) { d.compute(f, result, values); });
  });
}

void compare_floats(Decoder& d, Register result) {
  const std::string_view relation = d.take_one(
      {"eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"});
  const auto compare = [&]<class T>(T, const auto& next_value) {
    const std::vector values = {next_value(), next_value()};
    const auto emit = [&](auto f) { d.compute(f, result, values); };
    if (relation == "num") return emit([](T a, T b) { return !std::isunordered(a, b); });
    if (relation == "nan") return emit([](T a, T b) { return std::isunordered(a, b); });
    with_relation<T>(relation.substr(0, 2), [&]<class Ordered>(Ordered ordered) {
      if (!relation.ends_with('u')) return emit(ordered);
      emit([](T a, T b) { return std::isunordered(a, b) || Ordered{}(a, b); });
    });
  };
  const auto compare_halves = [&]<class Format>(Format) {
    constexpr auto kWiden = [](uint16_t a) { return Format::widen(a); };
    compare(float{}, [&] { return d.compute(kWiden, {d.source<uint16_t>()}); });
  };
  if (d.try_type(compare_halves, As<F16>{"f16"}, As<Bf16>{"bf16"})) return;
  with_float(d, [&]<class T>(T type) {
    const bool flushes = std::is_same_v<T, float> && d.take("ftz");
    compare(type, [&] { return flushes ? FloatModes::flushed(d, d.source<T>()) : d.source<T>(); });
  });
}

void compare(Decoder& d, Register result) {
  const bool floating = d.peek_type().find('f') != std::string_view::npos;
  floating ? compare_floats(d, result) : compare_integers(d, result);
}

// Gives 1 in a floating-point type, and all ones in an integer.
void decode_set(Decoder& d) {
  const std::string_view type = d.take_one({d.peek_type()});
  const uint32_t truth = type == "f32"    ? to_cell(1.0F)
                         : type == "f16"  ? F16::narrow(1)
                         : type == "bf16" ? Bf16::narrow(1)
                                          : UINT32_MAX;
  if (type.ends_with("x2")) d.reject("unsupported type");
  const Register result = d.destination<uint32_t>();
  const Register holds = d.temporary(Width::kPredicate);
  compare(d, holds);
  d.compute([](bool c, uint32_t value) { return c ? value : 0; }, result,
            {holds, d.constant(truth)});
}

}  // namespace

void add_comparisons(Rules& rules) {
  rules.any_type["setp"] = [](Decoder& d) { compare(d, d.destination<bool>()); };
  rules.any_type["set"] = decode_set;
  rules.any_type["selp"] = [](Decoder& d) {
    with_cell(d, [&]<class T>(T) { d.lanewise([](T a, T b, bool c) { return c ? a : b; }); });
  };
}

}  // namespace gpusim
