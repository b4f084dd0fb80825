// mov, which also packs and unpacks, and the instructions that convert addresses.
#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/memory.h"
#include "test/gpusim/instructions/types.h"

namespace gpusim {
namespace {

// Two or four parts, the lowest first.
size_t count_parts(Decoder& d, size_t bits) {
  const size_t count = d.peek().items.size();
  if (count != 2 && count != 4) d.reject("expected a list of two or four operands");
  if (bits / count < 16) d.reject("parts narrower than 16 bits are not supported");
  return count;
}

template <class T>
void unpack(Decoder& d) {
  const size_t count = count_parts(d, kBits<T>);
  const auto parts = d.next_list(count);
  const Register whole = d.source<T>();
  for (size_t i = 0; i < count; ++i) {
    d.compute([](T a, uint32_t shift) { return static_cast<uint32_t>(a >> shift); },
              d.destination(parts[i]), {whole, d.constant(i * kBits<T> / count)});
  }
}

template <class T>
void pack(Decoder& d, Register whole) {
  constexpr auto kJoinHalves = [](uint32_t low, uint32_t high) {
    return high << 16 | (low & 0xffff);
  };
  std::vector<Register> parts;
  d.add_source_list(parts, count_parts(d, kBits<T>));
  if (parts.size() == 4) {
    parts = {d.compute(kJoinHalves, {parts[0], parts[1]}),
             d.compute(kJoinHalves, {parts[2], parts[3]})};
  }
  if (sizeof(T) == 4) {
    d.compute(kJoinHalves, whole, parts);
  } else {
    d.compute([](uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }, whole, parts);
  }
}

void move(Decoder& d) {
  const bool divisible = d.peek_type() == "b32" || d.peek_type() == "b64";
  with_cell_or_predicate(d, [&]<class T>(T) {
    if (divisible && d.peek().kind == Operand::kList) return unpack<Cell<T>>(d);
    const Register result = d.destination<T>();
    if (divisible && d.peek().kind == Operand::kList) return pack<Cell<T>>(d, result);
    d.compute([](T a) { return a; }, result, {d.source<T>()});
  });
}

void convert_address(Decoder& d) {
  const bool from_generic = d.take("to");
  const uint64_t offset = window(take_space(d));
  d.expect("u64");
  const Register result = d.destination<uint64_t>();
  d.compute(
      [](uint64_t a, uint64_t b) { return a + b; }, result,
      {d.source<uint64_t>(), d.constant(from_generic ? -offset : offset, Width::kDoubleWord)});
}

void map_to_block(Decoder& d) {
  d.require_hopper();
  d.take("shared::cluster");
  d.with_type(
      [&]<class T>(T) {
        d.lanewise([](T address, uint32_t rank) -> T { return in_block(address, rank); });
      },
      As<uint32_t>{"u32"}, As<uint64_t>{"u64"});
}

void test_space(Decoder& d) {
  const Space space = take_space(d);
  const Register result = d.destination<bool>();
  d.compute(
      [](uint64_t address, uint64_t wanted) { return window(space_behind(address)) == wanted; },
      result, {d.source<uint64_t>(), d.constant(window(space), Width::kDoubleWord)});
}

}  // namespace

void add_moves(Rules& rules) {
  rules.any_type["mov"] = move;
  rules.any_type["cvta"] = convert_address;
  rules.any_type["mapa"] = map_to_block;
  rules.any_type["isspacep"] = test_space;
}

}  // namespace gpusim
