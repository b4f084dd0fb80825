// The functions that the driver supplies: printf's and assert's. The parser has inlined all others.
#include <fmt/format.h>

#include <cstdio>

#include "test/gpusim/core/rounding.h"
#include "test/gpusim/instructions/families.h"
#include "test/gpusim/machine/access.h"

namespace gpusim {
namespace {

template <class T>
T read(const Actor& actor, uint64_t address, Space space = Space::kGeneric) {
  T value;
  std::memcpy(&value, locate_range(actor, {space, address, sizeof(T), sizeof(T), false}),
              sizeof(T));
  return value;
}

// Arguments lie in the local frame.
uint64_t argument(const Actor& actor, int index) {
  const uint32_t address = actor.warp.row(actor.instruction.operands[index])[actor.lane];
  return read<uint64_t>(actor, address, Space::kLocal);
}

std::string text_at(const Actor& actor, uint64_t address) {
  std::string text;
  while (const char c = read<char>(actor, address++)) text += c;
  return text;
}

// Formats one value, and steps over it. Each is aligned to its size.
template <class T>
std::string convert(const Actor& actor, const std::string& pattern, uint64_t& values) {
  values = round_up(values, sizeof(T)) + sizeof(T);
  const T value = read<T>(actor, values - sizeof(T));
  const auto print = [&](auto shown) {
    std::string text(std::snprintf(nullptr, 0, pattern.c_str(), shown), ' ');
    std::snprintf(text.data(), text.size() + 1, pattern.c_str(), shown);
    return text;
  };
  if constexpr (std::is_same_v<T, uint64_t>) {
    if (pattern.ends_with('s')) return print(text_at(actor, value).c_str());
  }
  return print(value);
}

std::string formatted(const Actor& actor) {
  const std::string format = text_at(actor, argument(actor, 0));
  uint64_t values = argument(actor, 1);
  std::string text;
  for (size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%' || format[++i] == '%') {
      text += format[i];
      continue;
    }
    const size_t end = std::min(format.find_first_not_of("-+ #.0123456789hlz", i), format.size());
    const std::string pattern = format.substr(i - 1, end - i + 2);
    const auto has = [&](const char* any) { return pattern.find_first_of(any) != pattern.npos; };
    if (!has("cdiouxXpsaAeEfgG")) actor.fault(fmt::format("printf cannot convert {}", pattern));
    text += has("aAeEfgG") ? convert<double>(actor, pattern, values)
            : has("lzps")  ? convert<uint64_t>(actor, pattern, values)
                           : convert<uint32_t>(actor, pattern, values);
    i = end;
  }
  return text;
}

void print(Warp& warp, const Instruction& instruction, Mask lanes) {
  for_each_lane(lanes, [&](int lane) {
    std::fputs(formatted({warp, instruction, lane}).c_str(), stdout);
  });
}

void fail_assertion(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Actor actor{warp, instruction, first_lane(lanes)};
  actor.fault(fmt::format("assertion failed: {}", text_at(actor, argument(actor, 0))));
}

void decode_call(Decoder& d) {
  const std::string_view name = d.next().name;
  if (name != "vprintf" && name != "__assertfail")
    d.reject(fmt::format("unknown function {}", name));
  std::vector<Register> arguments;
  while (d.has_operand()) arguments.push_back(d.source<uint32_t>());
  d.emit(name == "vprintf" ? print : fail_assertion, {}, arguments);
}

}  // namespace

void add_calls(Rules& rules) { rules.any_type["call"] = decode_call; }

}  // namespace gpusim
