#include "test/gpusim/ptx/kernel.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <unordered_map>

#include "test/gpusim/core/fail.h"

namespace gpusim {
namespace {

// Shared variables lie at least this far apart, so that an overrun lands in nothing.
constexpr uint64_t kSharedGap = 1024;

uint64_t round_up(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

uint64_t append(uint64_t& used, const Variable& variable) {
  const uint64_t begin = round_up(used, variable.alignment);
  used = begin + variable.bytes;
  return begin;
}

std::string demangle(const std::string& name) {
  char* demangled = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr);
  std::string result = demangled ? demangled : name;
  std::free(demangled);
  return result;
}

class Parser {
 public:
  Parser(const Module& module, std::span<const std::string_view> entry)
      : module_(module), in_(entry) {}

  Kernel parse() {
    kernel_.dynamic_shared_begin = kSharedGap;
    parse_signature();
    do {
      parse_line();
    } while (scope_ != 0);
    // Labels may be used before they are defined, and dynamic shared memory follows all that is
    // static, so names other than registers are looked up last.
    for (const auto& [name, variable] : module_.shared_variables) {
      if (variable.bytes > 0 && mentioned_.contains(name)) declare_shared(variable);
    }
    for (size_t i = 0; i < kernel_.statements.size(); ++i) {
      for (Operand& operand : kernel_.statements[i].operands) resolve(operand, scope_of_[i]);
    }
    return std::move(kernel_);
  }

 private:
  // Inline assembly opens scopes that reuse the names of registers and labels.
  struct Scope {
    int parent = -1;
    std::unordered_map<std::string, Operand> names;
  };

  void declare(std::string_view name, Operand::Kind kind, uint64_t value) {
    scopes_[scope_].names[std::string(name)] = {kind, value};
  }

  const Operand* find(std::string_view name, int scope) const {
    const std::string key(name);
    for (; scope >= 0; scope = scopes_[scope].parent) {
      const auto found = scopes_[scope].names.find(key);
      if (found != scopes_[scope].names.end()) return &found->second;
    }
    return nullptr;
  }

  void parse_signature() {
    in_.expect("(");
    while (in_.take(".param")) {
      const Variable parameter = parse_variable(in_);
      const uint64_t begin = append(kernel_.parameter_bytes, parameter);
      kernel_.parameters.push_back({begin, parameter.bytes});
      declare(parameter.name, Operand::kConstant, begin);
      in_.take(",");
    }
    in_.expect(")");
    while (in_.peek() != "{") {
      if (in_.take(".maxntid")) {
        kernel_.max_threads = in_.number();
        while (in_.take(",")) kernel_.max_threads *= in_.number();
      } else if (in_.take(".minnctapersm") || in_.take(".maxnreg")) {
        in_.number();
      } else {
        in_.reject("unknown kernel directive");
      }
    }
  }

  void parse_line() {
    if (in_.take("{")) {
      scopes_.push_back({scope_});
      scope_ = static_cast<int>(scopes_.size()) - 1;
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
      declare(variable.name, Operand::kConstant, append(kernel_.local_bytes, variable));
    } else if (in_.peek().starts_with(".reg")) {
      parse_registers();
    } else if (in_.peek() == ".param") {
      in_.reject("calls to device functions are not supported");
    } else if (!in_.take(";")) {
      parse_statement();
    }
  }

  void parse_registers() {
    // NVIDIA's headers write both `.reg .b32` and `.reg.b32`.
    std::array type = {in_.next().substr(std::string_view(".reg").size())};
    if (type[0].empty()) type[0] = in_.next();
    Tokens type_token(type);
    const Width width = type[0] == ".pred"                  ? Width::kPredicate
                        : parse_type_bytes(type_token) == 8 ? Width::kDoubleWord
                                                            : Width::kWord;
    const auto add = [&](std::string_view name) {
      declare(name, Operand::kRegister, kernel_.registers.size());
      kernel_.registers.push_back(width);
    };
    do {
      const std::string_view name = in_.next();
      if (in_.take("<")) {
        const uint64_t count = in_.number();
        for (uint64_t i = 0; i < count; ++i) add(fmt::format("{}{}", name, i));
        in_.expect(">");
      } else {
        add(name);
      }
    } while (in_.take(","));
  }

  // A variable is aligned as declared and no better, since hardware promises no more.
  void declare_shared(const Variable& variable) {
    const uint64_t begin =
        round_up(kernel_.dynamic_shared_begin, 2 * variable.alignment) + variable.alignment;
    kernel_.static_shared.push_back({begin, variable.bytes});
    append(kernel_.static_shared_bytes, variable);
    kernel_.dynamic_shared_begin = round_up(begin + variable.bytes + kSharedGap, kSharedGap);
    declare(variable.name, Operand::kConstant, begin);
  }

  void parse_source_line() {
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

  void parse_statement() {
    Statement statement;
    if (in_.take("@")) statement.guard = parse_term();
    statement.opcode = in_.next();
    if (in_.take(":")) {
      declare(statement.opcode, Operand::kLabel, kernel_.statements.size());
      return;
    }
    if (statement.opcode.starts_with('.')) in_.reject("unknown directive");
    if (in_.peek() != ";") statement.operands = parse_operands();
    in_.expect(";");
    statement.source_line = static_cast<int>(kernel_.source_lines.size()) - 1;
    kernel_.statements.push_back(std::move(statement));
    scope_of_.push_back(scope_);
  }

  std::vector<Operand> parse_operands() {
    std::vector<Operand> operands;
    do {
      operands.push_back(parse_operand());
    } while (in_.take(","));
    return operands;
  }

  Operand parse_operand() {
    if (in_.take("{")) {
      Operand list{.kind = Operand::kList, .items = parse_operands()};
      in_.expect("}");
      return list;
    }
    if (in_.take("[")) {
      Operand address{.kind = Operand::kAddress, .items = {parse_term()}};
      while (in_.take("+")) address.value += in_.number();
      in_.expect("]");
      return address;
    }
    Operand term = parse_term();
    if (in_.take("|")) return {.kind = Operand::kList, .items = {term, parse_term()}};
    if (term.kind == Operand::kSpecial && in_.take("+")) term.value = in_.number();
    return term;
  }

  // Any name but a register's counts as special until `resolve` knows better.
  Operand parse_term() {
    if (in_.at_number()) return {Operand::kConstant, in_.number()};
    if (in_.take("_")) return {Operand::kSink};
    const bool negated = in_.take("!");
    const std::string_view name = in_.next();
    const Operand* known = find(name, scope_);
    if (known && known->kind == Operand::kRegister) return {known->kind, known->value, negated};
    mentioned_.insert(name);
    return {.kind = Operand::kSpecial, .name = name};
  }

  void resolve(Operand& operand, int scope) const {
    for (Operand& item : operand.items) resolve(item, scope);
    if (operand.kind != Operand::kSpecial) return;
    if (const Operand* known = find(operand.name, scope)) {
      operand = {known->kind, operand.value + known->value};
    } else if (module_.global_addresses.contains(operand.name)) {
      operand = {Operand::kConstant, operand.value + module_.global_addresses.at(operand.name)};
    } else if (module_.shared_variables.contains(operand.name)) {
      operand = {Operand::kConstant, operand.value + kernel_.dynamic_shared_begin};
    }
  }

  using Position = std::array<uint64_t, 3>;  // file, line, column

  const Module& module_;
  Tokens in_;
  Kernel kernel_;
  std::vector<Scope> scopes_{1};
  int scope_ = 0;
  std::vector<int> scope_of_;  // by statement
  std::set<std::string_view> mentioned_;
  std::map<Position, int> latest_line_;
};

}  // namespace

std::string Kernel::describe(const Statement& statement) const {
  std::string text = fmt::format("  kernel       {}\n  instruction  {}", name, statement.opcode);
  const char* label = "source      ";
  for (int at = statement.source_line; at >= 0; at = source_lines[at].inlined_at) {
    text += fmt::format("\n  {} {}:{}", label, source_lines[at].file, source_lines[at].line);
    label = "inlined at  ";
  }
  return text;
}

Kernel parse_kernel(const Module& module, std::string_view mangled_name) {
  const std::string name = demangle(std::string(mangled_name));
  const auto entry = module.entries.find(mangled_name);
  if (entry == module.entries.end()) fail(fmt::format("the PTX has no kernel {}", name));
  Kernel kernel = Parser(module, entry->second).parse();
  kernel.name = name;
  return kernel;
}

}  // namespace gpusim
