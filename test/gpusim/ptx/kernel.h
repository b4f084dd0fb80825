// A kernel as parsed: every name is resolved, and no instruction has a meaning yet.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "test/gpusim/ptx/module.h"

namespace gpusim {

// Anything narrower than a word is kept in a word.
enum class Width : uint8_t { kPredicate, kWord, kDoubleWord };

// An index into Kernel::registers.
using Register = uint32_t;

struct Operand {
  enum Kind {
    kRegister,  // `value` is the register
    kConstant,  // a literal, or the address of a variable
    kSpecial,   // `name` is a special register
    kLabel,     // `value` is the index of a statement
    kAddress,   // [items[0] + value], or [items[0], {the other items}]
    kList,      // {a, b} or a|b
    kSink,      // _
  };
  Kind kind = kSink;
  uint64_t value = 0;
  bool negated = false;
  std::string_view name;
  std::vector<Operand> items;
  bool in_frame = false;  // names a function's parameter, which is kept in local memory
};

struct SourceLine {
  std::string_view file;
  uint64_t line = 0;
  int inlined_at = -1;
};

struct Statement {
  std::string_view opcode;  // with its modifiers
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  int source_line = -1;
};

// A variable's place in its state space.
struct Extent {
  uint64_t begin = 0;
  uint64_t size = 0;
};

struct Kernel {
  std::string name;  // demangled
  std::vector<Statement> statements;
  std::vector<Width> registers;
  std::vector<SourceLine> source_lines;

  std::vector<Extent> parameters;
  uint64_t parameter_bytes = 0;
  std::vector<Extent> static_shared;
  uint64_t static_shared_bytes = 0;
  uint64_t dynamic_shared_begin = 0;
  uint64_t local_bytes = 0;

  int target = 0;
  uint64_t max_threads = UINT64_MAX;
  uint32_t min_resident_blocks = 1;
  uint32_t max_registers = 0;       // if declared
  uint32_t compiled_registers = 0;  // if the program holds machine code
  std::optional<std::array<uint32_t, 3>> required_block;
  std::optional<std::array<uint32_t, 3>> required_cluster;
  uint32_t max_cluster_blocks = UINT32_MAX;

  // What each thread starts with, for setmaxnreg; 0 if the kernel does not bound it.
  uint32_t register_budget() const;
  // How many of its threads a multiprocessor has room for.
  uint32_t resident_threads() const;

  // The statement and its place in the source, for an error message.
  std::string describe(const Statement& statement) const;
};

Kernel parse_kernel(const Module& module, std::string_view mangled_name);

}  // namespace gpusim
