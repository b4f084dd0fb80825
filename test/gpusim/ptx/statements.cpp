#include <utility>

#include "test/gpusim/ptx/parser.h"

namespace gpusim {
namespace {

// The label just after an inlined body. No name in PTX has a space.
constexpr std::string_view kReturn = "return address";

}  // namespace

void Parser::parse_statement() {
  Statement statement;
  if (in_.take("@")) statement.guard = parse_term();
  statement.opcode = in_.next();
  if (in_.take(":")) return declare(statement.opcode, {Operand::kLabel, kernel_.statements.size()});
  if (statement.opcode.starts_with('.')) in_.reject("unknown directive");
  if (statement.opcode == "call" || statement.opcode == "call.uni")
    return parse_call(statement.guard);
  if (in_.peek() != ";") statement.operands = parse_operands();
  in_.expect(";");
  if (statement.opcode == "ret" && !open_calls_.empty()) {
    statement.opcode = "bra";
    statement.operands = {{.kind = Operand::kSpecial, .name = kReturn}};
  }
  add(std::move(statement));
}

void Parser::add(Statement statement) {
  statement.source_line = static_cast<int>(kernel_.source_lines.size()) - 1;
  kernel_.statements.push_back(std::move(statement));
  scope_of_.push_back(scope_);
}

void Parser::parse_call(const std::optional<Operand>& guard) {
  const std::vector<Operand> results = parse_arguments();
  in_.take(",");
  const std::string_view name = in_.next();
  in_.take(",");
  std::vector<Operand> arguments = parse_arguments();
  if (!in_.take(";") || guard) in_.reject("indirect and guarded calls are not supported");

  const auto function = module_.functions.find(name);
  if (function == module_.functions.end()) {
    arguments.insert(arguments.begin(), {.kind = Operand::kSpecial, .name = name});
    return add({.opcode = "call", .operands = std::move(arguments)});
  }
  if (!open_calls_.insert(name).second) in_.reject("recursion is not supported");
  const Tokens caller = std::exchange(in_, Tokens(function->second));
  const int outside = scope_;
  open_scope(outside);
  bind_parameters(results);
  in_.expect(name);
  bind_parameters(arguments);
  in_.take(".noreturn");
  parse_body();
  declare(kReturn, {Operand::kLabel, kernel_.statements.size()});
  scope_ = outside;
  in_ = caller;
  open_calls_.erase(name);
}

std::vector<Operand> Parser::parse_arguments() {
  std::vector<Operand> arguments;
  if (!in_.take("(")) return arguments;
  for (; !in_.take(")"); in_.take(",")) {
    const Operand* known = find(in_.next(), scope_);
    if (!known || !known->in_frame) in_.reject("an argument is not a .param variable");
    arguments.push_back(*known);
  }
  return arguments;
}

// A function's parameters become other names for its caller's arguments.
void Parser::bind_parameters(const std::vector<Operand>& arguments) {
  if (!in_.take("(")) return;
  for (const Operand& argument : arguments) {
    in_.expect(".param");
    declare(parse_variable(in_).name, argument);
    in_.take(",");
  }
  in_.expect(")");
}

std::vector<Operand> Parser::parse_operands() {
  std::vector<Operand> operands;
  do {
    operands.push_back(parse_operand());
  } while (in_.take(","));
  return operands;
}

Operand Parser::parse_operand() {
  if (in_.take("{")) {
    Operand list{.kind = Operand::kList, .items = parse_operands()};
    in_.expect("}");
    return list;
  }
  if (in_.take("[")) {
    Operand address{.kind = Operand::kAddress, .items = {parse_term()}};
    while (in_.take("+")) address.value += in_.number();
    if (in_.take(",")) {
      const std::vector<Operand> corner = parse_operand().items;
      address.items.insert(address.items.end(), corner.begin(), corner.end());
    }
    in_.expect("]");
    return address;
  }
  Operand term = parse_term();
  if (in_.take("|")) return {.kind = Operand::kList, .items = {term, parse_term()}};
  if (term.kind == Operand::kSpecial && in_.take("+")) term.value = in_.number();
  return term;
}

// Any name but a register's counts as special until `resolve` knows better.
Operand Parser::parse_term() {
  if (in_.at_number()) return {Operand::kConstant, in_.number()};
  if (in_.take("_")) return {Operand::kSink};
  const bool negated = in_.take("!");
  const std::string_view name = in_.next();
  const Operand* known = find(name, scope_);
  if (known && known->kind == Operand::kRegister) return {known->kind, known->value, negated};
  mentioned_.insert(name);
  return {.kind = Operand::kSpecial, .name = name};
}

void Parser::resolve(Operand& operand, int scope) const {
  for (Operand& item : operand.items) resolve(item, scope);
  if (operand.kind != Operand::kSpecial) return;
  if (const Operand* known = find(operand.name, scope)) {
    operand = {
        .kind = known->kind, .value = operand.value + known->value, .in_frame = known->in_frame};
  } else if (module_.global_addresses.contains(operand.name)) {
    operand = {Operand::kConstant, operand.value + module_.global_addresses.at(operand.name)};
  } else if (module_.shared_variables.contains(operand.name)) {
    operand = {Operand::kConstant, operand.value + kernel_.dynamic_shared_begin};
  }
}

}  // namespace gpusim
