// ld and st.
#include "test/gpusim/instructions/memory.h"

#include <array>
#include <cstring>

#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/ordering.h"
#include "test/gpusim/instructions/types.h"

namespace gpusim {
namespace {

template <class T>
Cell<T> element(const std::byte* vector, int index) {
  T value;
  std::memcpy(&value, vector + index * sizeof(T), sizeof(T));
  return to_cell(value);
}

Access access_of(const Instruction& instruction, Access::Kind kind, uint32_t bytes) {
  return {kind, bytes, 0, static_cast<Engine>(instruction.immediate)};
}

void describe_access(Instruction& instruction, const Address& address, const Ordering& ordering) {
  instruction.addresses = {address};
  instruction.immediate = static_cast<uint32_t>(ordering.engine());
}

template <class T, int kCount>
void load(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Access access = access_of(instruction, Access::kRead, kCount * sizeof(T));
  std::array<Lanes<Cell<T>>, kCount> values;
  if (const std::byte* same = locate_if_uniform(warp, instruction, lanes, access)) {
    for (int i = 0; i < kCount; ++i) values[i].fill(element<T>(same, i));
  } else {
    const auto from = locate(warp, instruction, lanes, access);
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int i = 0; i < kCount; ++i) values[i][lane] = element<T>(from[lane], i);
    }
  }
  for (int i = 0; i < kCount; ++i) warp.write(instruction.operands[i], values[i], lanes);
}

template <class T, int kCount>
void store(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto to =
      locate(warp, instruction, lanes, access_of(instruction, Access::kWrite, kCount * sizeof(T)));
  std::array<const Lanes<Cell<T>>*, kCount> rows;
  for (int i = 0; i < kCount; ++i) rows[i] = &warp.row<Cell<T>>(instruction.operands[1 + i]);
  for_each_lane(lanes, [&](int lane) {
    for (int i = 0; i < kCount; ++i) {
      const auto value = static_cast<T>((*rows[i])[lane]);
      std::memcpy(to[lane] + i * sizeof(T), &value, sizeof(T));
    }
  });
}

// Takes the modifiers of ld and st, and calls `rule` with the space, an element and the count.
template <class F>
void with_shape(Decoder& d, const F& rule) {
  const Space space = take_space(d);
  take_cache_hints(d);
  const std::string_view vector = d.take_any({"v2", "v4"});
  const auto with_count = [&]<class T>(T type) {
    if (vector.empty()) return rule(space, type, std::integral_constant<int, 1>{});
    if (vector == "v2") return rule(space, type, std::integral_constant<int, 2>{});
    if constexpr (sizeof(T) < 8) return rule(space, type, std::integral_constant<int, 4>{});
    d.reject("an access of 32 bytes is not supported");
  };
  if (!d.try_type(with_count, As<uint8_t>{"b8"}, As<uint8_t>{"u8"}, As<int8_t>{"s8"},
                  As<uint16_t>{"b16"}, As<uint16_t>{"u16"}, As<int16_t>{"s16"})) {
    with_cell(d, with_count);
  }
}

void decode_load(Decoder& d) {
  d.take("nc");
  const Ordering ordering(d, Ordering::kWeak);
  const bool is_signed = d.peek_type().starts_with('s');
  with_shape(d, [&]<class T>(Space space, T, auto count) {
    const std::vector<Register> outputs = d.destination_list(count, kWidthOf<T>, is_signed);
    Address address;
    const Register base = d.next_address(space, address);
    describe_access(d.emit(load<T, decltype(count)::value>, outputs, {base}), address, ordering);
    ordering.after_read(base, outputs[0]);
  });
  skip_cache_policy(d);
}

void decode_store(Decoder& d) {
  const Ordering ordering(d, Ordering::kWeak);
  ordering.before_write();
  with_shape(d, [&]<class T>(Space space, T, auto count) {
    Address address;
    std::vector inputs = {d.next_address(space, address)};
    d.add_source_list(inputs, count, kWidthOf<T>);
    describe_access(d.emit(store<std::make_unsigned_t<T>, decltype(count)::value>, {}, inputs),
                    address, ordering);
  });
  skip_cache_policy(d);
}

}  // namespace

Space take_space(Decoder& d) {
  // Constant variables live among the global ones.
  if (!d.take_any({"global", "const"}).empty()) return Space::kGlobal;
  if (!d.take_any({"shared", "shared::cta"}).empty()) return Space::kShared;
  if (d.take("shared::cluster")) return Space::kCluster;
  if (d.take("local")) return Space::kLocal;
  return d.take("param") ? Space::kParam : Space::kGeneric;
}

void take_cache_hints(Decoder& d) {
  d.take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  d.take_any({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last",
              "L1::no_allocate"});
  d.take_any({"L2::64B", "L2::128B", "L2::256B"});
}

void skip_cache_policy(Decoder& d) {
  if (d.take("L2::cache_hint")) d.next();
}

void add_memory_operations(Rules& rules) {
  rules.any_type["ld"] = decode_load;
  rules.any_type["st"] = decode_store;
}

}  // namespace gpusim
