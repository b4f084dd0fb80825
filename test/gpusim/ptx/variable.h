// The declaration of a parameter, or of a variable in any state space.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "test/gpusim/ptx/tokens.h"

namespace gpusim {

struct Variable {
  std::string_view name;
  size_t alignment = 0;
  size_t bytes = 0;  // none for `name[]`, which is dynamic shared memory
  std::vector<std::byte> initializer;
};

// Reads what follows the state space, as in `.align 4 .b8 table[2] = {1, 2}`.
Variable parse_variable(Tokens& tokens);

// The size of a type such as `.f32` or `.bf16x2`.
size_t parse_type_bytes(Tokens& tokens);

}  // namespace gpusim
