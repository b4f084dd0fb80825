#include "test/gpusim/ptx/variable.h"

#include <algorithm>

namespace gpusim {

size_t parse_type_bytes(Tokens& tokens) {
  const std::string_view type = tokens.next();
  if (type.ends_with("64")) return 8;
  if (type.ends_with("32") || type.ends_with("16x2")) return 4;
  if (type.ends_with("16")) return 2;
  if (type == ".b8" || type == ".u8" || type == ".s8") return 1;
  tokens.reject("unknown type");
}

Variable parse_variable(Tokens& tokens) {
  Variable variable;
  if (tokens.take(".align")) variable.alignment = tokens.number();
  const size_t element = parse_type_bytes(tokens);
  variable.alignment = std::max(variable.alignment, element);
  // These describe what a pointer parameter points to, and are only hints.
  if (tokens.take(".ptr")) {
    tokens.take(".global");
    if (tokens.take(".align")) tokens.number();
  }
  variable.name = tokens.next();
  variable.bytes = element;
  while (tokens.take("[")) {
    variable.bytes *= tokens.at_number() ? tokens.number() : 0;
    tokens.expect("]");
  }
  if (tokens.take("=")) {
    const bool list = tokens.take("{");
    do {
      const uint64_t value = tokens.number();
      for (size_t i = 0; i < element; ++i) {
        variable.initializer.push_back(static_cast<std::byte>(value >> 8 * i));
      }
    } while (list && tokens.take(","));
    if (list) tokens.expect("}");
  }
  return variable;
}

}  // namespace gpusim
