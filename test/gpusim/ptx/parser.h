// Reads one kernel. declarations.cpp has its signature and directives; statements.cpp has its
// instructions, and puts the body of each function that it calls in the place of the call.
#pragma once

#include <array>
#include <set>
#include <unordered_map>

#include "test/gpusim/ptx/kernel.h"

namespace gpusim {

class Parser {
 public:
  Parser(const Module& module, std::span<const std::string_view> entry)
      : module_(module), in_(entry) {}

  Kernel parse();

 private:
  // Inline assembly opens scopes that reuse the names of registers and labels.
  struct Scope {
    int parent = -1;
    std::unordered_map<std::string, Operand> names;
  };

  void declare(std::string_view name, Operand meaning);
  const Operand* find(std::string_view name, int scope) const;
  void open_scope(int parent);

  void parse_signature();
  std::array<uint32_t, 3> parse_sizes();
  void parse_body();
  void parse_line();
  void parse_registers();
  void parse_source_line();
  void declare_shared(const Variable& variable);
  void place_dynamic_shared();

  void parse_statement();
  void add(Statement statement);
  void parse_call(const std::optional<Operand>& guard);
  std::vector<Operand> parse_arguments();
  void bind_parameters(const std::vector<Operand>& arguments);
  std::vector<Operand> parse_operands();
  Operand parse_operand();
  Operand parse_term();
  void resolve(Operand& operand, int scope) const;

  using Position = std::array<uint64_t, 3>;  // file, line, column

  const Module& module_;
  Tokens in_;
  Kernel kernel_;
  std::vector<Scope> scopes_{1};
  int scope_ = 0;
  std::vector<int> scope_of_;  // by statement
  std::set<std::string_view> mentioned_;
  std::map<Position, int> latest_line_;
  std::set<std::string_view> open_calls_;
};

}  // namespace gpusim
