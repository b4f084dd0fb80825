// atom and red. Blocks run on several host threads, so the host's atomics carry them out.
#include <algorithm>
#include <atomic>

#include "test/gpusim/instructions/families.h"
#include "test/gpusim/instructions/memory.h"
#include "test/gpusim/instructions/ordering.h"
#include "test/gpusim/instructions/types.h"

namespace gpusim {
namespace {

// old = *address, and *address = F(old, b, c)
template <class T, class F>
void update(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto at =
      locate(warp, instruction, lanes, {Access::kUpdate, sizeof(T), 0, Engine::kAtomic});
  for_each_lane(lanes, [&](int lane) {
    const auto cell = [&](int i) -> Cell<T>& {
      return warp.row<Cell<T>>(instruction.operands[i])[lane];
    };
    const std::atomic_ref word(*reinterpret_cast<T*>(at[lane]));
    T old = word.load();
    while (
        !word.compare_exchange_weak(old, F{}(old, from_cell<T>(cell(2)), from_cell<T>(cell(3))))) {
    }
    cell(0) = to_cell(old);
  });
}

template <class T>
Handler handler_for(std::string_view name) {
  const auto applying = []<class F>(F) -> Handler { return update<T, F>; };
  if constexpr (std::is_floating_point_v<T>) {
    return name == "add" ? applying([](T a, T b, T) { return a + b; }) : nullptr;
  } else {
    if (name == "add") return applying([](Cell<T> a, Cell<T> b, T) -> T { return a + b; });
    if (name == "min") return applying([](T a, T b, T) { return std::min(a, b); });
    if (name == "max") return applying([](T a, T b, T) { return std::max(a, b); });
    if (name == "and") return applying([](T a, T b, T) { return a & b; });
    if (name == "or") return applying([](T a, T b, T) { return a | b; });
    if (name == "xor") return applying([](T a, T b, T) { return a ^ b; });
    if (name == "inc") return applying([](T a, T b, T) -> T { return a >= b ? 0 : a + 1; });
    if (name == "dec")
      return applying([](T a, T b, T) -> T { return a == 0 || a > b ? b : a - 1; });
    if (name == "exch") return applying([](T, T b, T) { return b; });
    return applying([](T a, T b, T c) { return a == b ? c : a; });
  }
}

template <bool kReturns>
void decode_atomic(Decoder& d) {
  const Ordering ordering(d, Ordering::kAtomic);
  const Space space = take_space(d);
  const std::string_view name =
      d.take_one({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"});
  d.with_type(
      [&]<class T>(T) {
        const Handler run = handler_for<T>(name);
        if (!run) d.reject("unsupported type");
        const Register old = kReturns ? d.destination<T>() : d.temporary(kWidthOf<T>);
        Address address;
        const Register base = d.next_address(space, address);
        const Register b = d.source<T>();
        const Register c = name == "cas" ? d.source<T>() : b;
        ordering.before_write();
        d.emit(run, {old}, {base, b, c}).addresses = {address};
        if (kReturns) ordering.after_read(base, old);
      },
      As<uint32_t>{"u32"}, As<uint32_t>{"b32"}, As<int32_t>{"s32"}, As<uint64_t>{"u64"},
      As<uint64_t>{"b64"}, As<int64_t>{"s64"}, As<float>{"f32"}, As<double>{"f64"});
}

}  // namespace

void add_atomics(Rules& rules) {
  rules.any_type["atom"] = decode_atomic<true>;
  rules.any_type["red"] = decode_atomic<false>;
}

}  // namespace gpusim
