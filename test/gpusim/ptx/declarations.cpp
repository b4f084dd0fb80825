#include <utility>

#include "test/gpusim/core/fail.h"
#include "test/gpusim/core/rounding.h"
#include "test/gpusim/core/settings.h"
#include "test/gpusim/ptx/parser.h"

namespace gpusim {
namespace {

// Shared variables lie at least this far apart, so that an overrun lands in nothing.
constexpr uint64_t kSharedGap = 1024;

uint64_t append(uint64_t& used, const Variable& variable) {
  const uint64_t begin = round_up(used, variable.alignment);
  used = begin + variable.bytes;
  return begin;
}

}  // namespace

Kernel Parser::parse() {
  kernel_.target = module_.target;
  kernel_.dynamic_shared_begin = kSharedGap;
  parse_signature();
  parse_body();
  // Labels may be used before they are defined, and dynamic shared memory follows all that is
  // static, so names other than registers are looked up last.
  for (const auto& [name, variable] : module_.shared_variables) {
    if (variable.bytes > 0 && mentioned_.contains(name)) declare_shared(variable);
  }
  place_dynamic_shared();
  for (size_t i = 0; i < kernel_.statements.size(); ++i) {
    for (Operand& operand : kernel_.statements[i].operands) resolve(operand, scope_of_[i]);
  }
  return std::move(kernel_);
}

void Parser::declare(std::string_view name, Operand meaning) {
  scopes_[scope_].names[std::string(name)] = std::move(meaning);
}

const Operand* Parser::find(std::string_view name, int scope) const {
  const std::string key(name);
  for (; scope >= 0; scope = scopes_[scope].parent) {
    const auto found = scopes_[scope].names.find(key);
    if (found != scopes_[scope].names.end()) return &found->second;
  }
  return nullptr;
}

void Parser::open_scope(int parent) {
  scopes_.push_back({parent});
  scope_ = static_cast<int>(scopes_.size()) - 1;
}

void Parser::parse_signature() {
  in_.expect("(");
  while (in_.take(".param")) {
    const Variable parameter = parse_variable(in_);
    const uint64_t begin = append(kernel_.parameter_bytes, parameter);
    kernel_.parameters.push_back({begin, parameter.bytes});
    declare(parameter.name, {Operand::kConstant, begin});
    in_.take(",");
  }
  in_.expect(")");
  while (in_.peek() != "{") {
    if (in_.take(".maxntid")) {
      const auto [x, y, z] = parse_sizes();
      kernel_.max_threads = uint64_t{x} * y * z;
    } else if (in_.take(".reqntid")) {
      kernel_.required_block = parse_sizes();
    } else if (in_.take(".minnctapersm")) {
      kernel_.min_resident_blocks = in_.number();
    } else if (in_.take(".maxnreg")) {
      kernel_.max_registers = in_.number();
    } else if (in_.take(".reqnctapercluster")) {
      kernel_.required_cluster = parse_sizes();
    } else if (in_.take(".maxclusterrank")) {
      kernel_.max_cluster_blocks = in_.number();
    } else if (!in_.take(".explicitcluster")) {
      in_.reject("unknown kernel directive");
    }
  }
}

std::array<uint32_t, 3> Parser::parse_sizes() {
  std::array<uint32_t, 3> sizes = {1, 1, 1};
  for (uint32_t& size : sizes) {
    size = in_.number();
    if (!in_.take(",")) break;
  }
  return sizes;
}

void Parser::parse_body() {
  const int outside = scope_;
  do {
    parse_line();
  } while (scope_ != outside);
}

void Parser::parse_line() {
  if (in_.take("{")) {
    open_scope(scope_);
  } else if (in_.take("}")) {
    scope_ = scopes_[scope_].parent;
  } else if (in_.take(".loc")) {
    parse_source_line();
  } else if (in_.take(".pragma")) {
    in_.skip_declaration();
  } else if (in_.take(".shared")) {
    declare_shared(parse_variable(in_));
  } else if (in_.take(".local")) {
    const Variable variable = parse_variable(in_);
    declare(variable.name, {Operand::kConstant, append(kernel_.local_bytes, variable)});
  } else if (in_.peek().starts_with(".reg")) {
    parse_registers();
  } else if (in_.take(".param")) {
    const Variable variable = parse_variable(in_);
    declare(variable.name, {.kind = Operand::kConstant,
                            .value = append(kernel_.local_bytes, variable),
                            .in_frame = true});
  } else if (!in_.take(";")) {
    parse_statement();
  }
}

void Parser::parse_registers() {
  // NVIDIA's headers write both `.reg .b32` and `.reg.b32`.
  std::array type = {in_.next().substr(std::string_view(".reg").size())};
  if (type[0].empty()) type[0] = in_.next();
  Tokens type_token(type);
  const Width width = type[0] == ".pred"                  ? Width::kPredicate
                      : parse_type_bytes(type_token) == 8 ? Width::kDoubleWord
                                                          : Width::kWord;
  const auto add_register = [&](std::string_view name) {
    declare(name, {Operand::kRegister, kernel_.registers.size()});
    kernel_.registers.push_back(width);
  };
  do {
    const std::string_view name = in_.next();
    if (in_.take("<")) {
      const uint64_t count = in_.number();
      for (uint64_t i = 0; i < count; ++i) add_register(fmt::format("{}{}", name, i));
      in_.expect(">");
    } else {
      add_register(name);
    }
  } while (in_.take(","));
}

// A variable is aligned as declared and no better, since hardware promises no more.
void Parser::declare_shared(const Variable& variable) {
  const uint64_t begin =
      round_up(kernel_.dynamic_shared_begin, 2 * variable.alignment) + variable.alignment;
  kernel_.static_shared.push_back({begin, variable.bytes});
  append(kernel_.static_shared_bytes, variable);
  kernel_.dynamic_shared_begin = round_up(begin + variable.bytes + kSharedGap, kSharedGap);
  declare(variable.name, {Operand::kConstant, begin});
}

void Parser::place_dynamic_shared() {
  if (!settings().misalign_shared) return;
  uint64_t alignment = 16;
  for (const auto& [name, variable] : module_.shared_variables) {
    if (variable.bytes == 0 && mentioned_.contains(name))
      alignment = std::max(alignment, variable.alignment);
  }
  kernel_.dynamic_shared_begin += alignment % kSharedGap;
}

void Parser::parse_source_line() {
  const Position position = {in_.number(), in_.number(), in_.number()};
  const auto file = module_.files.find(position[0]);
  SourceLine line{file == module_.files.end() ? "?" : file->second, position[1]};
  while (in_.take(",")) {
    if (in_.take("inlined_at")) {
      const auto caller = latest_line_.find({in_.number(), in_.number(), in_.number()});
      if (caller != latest_line_.end()) line.inlined_at = caller->second;
    } else {
      in_.expect("function_name");
      in_.next();
      if (in_.take("+")) in_.number();
    }
  }
  latest_line_[position] = static_cast<int>(kernel_.source_lines.size());
  kernel_.source_lines.push_back(line);
}

}  // namespace gpusim
