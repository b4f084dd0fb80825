// Comparison and selection.
#include <cmath>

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

void compare_integers(Decoder& d) {
  const std::string_view relation =
      d.take_one({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"});
  with_integer(d, [&]<class T>(T) { with_relation<T>(relation, [&](auto f) { d.lanewise(f); }); });
}

void compare_floats(Decoder& d) {
  const std::string_view relation = d.take_one(
      {"eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"});
  const FloatModes modes(d);
  with_float(d, [&]<class T>(T) {
    const auto emit = [&](auto f) { modes.lanewise(f, std::is_same_v<T, float>); };
    if (relation == "num") return emit([](T a, T b) { return !std::isunordered(a, b); });
    if (relation == "nan") return emit([](T a, T b) { return std::isunordered(a, b); });
    with_relation<T>(relation.substr(0, 2), [&]<class Ordered>(Ordered ordered) {
      if (!relation.ends_with('u')) return emit(ordered);
      emit([](T a, T b) { return std::isunordered(a, b) || Ordered{}(a, b); });
    });
  });
}

}  // namespace

void add_comparisons(Rules& rules) {
  rules.any_type["setp"] = compare_integers;
  rules.floating["setp"] = compare_floats;
  rules.any_type["selp"] = [](Decoder& d) {
    with_cell(d, [&]<class T>(T) { d.lanewise([](T a, T b, bool c) { return c ? a : b; }); });
  };
}

}  // namespace gpusim
