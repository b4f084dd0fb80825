#include "test/gpusim/ptx/kernel.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>

#include "test/gpusim/core/arch.h"
#include "test/gpusim/core/fail.h"
#include "test/gpusim/core/rounding.h"
#include "test/gpusim/ptx/parser.h"

namespace gpusim {
namespace {

// Registers are handed out eight to a thread at a time.
constexpr uint32_t kRegisterUnit = 8;

std::string demangle(const std::string& name) {
  char* demangled = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr);
  std::string result = demangled ? demangled : name;
  std::free(demangled);
  return result;
}

}  // namespace

uint32_t Kernel::register_budget() const {
  if (max_registers == 0 && max_threads == UINT64_MAX) return 0;
  if (compiled_registers > 0) return round_up(compiled_registers, kRegisterUnit);
  const uint64_t most =
      max_registers > 0 ? max_registers : kBlockRegisters / (max_threads * min_resident_blocks);
  return std::min<uint64_t>(most, 256) / kRegisterUnit * kRegisterUnit;
}

uint32_t Kernel::resident_threads() const {
  // Each quarter of a multiprocessor has its own registers, and holds whole warps.
  constexpr uint32_t kWarpsAcross = 4 * 32;
  const uint32_t per_thread = round_up(std::max(compiled_registers, 1U), kRegisterUnit);
  return std::min<uint32_t>(kBlockRegisters / per_thread / kWarpsAcross * kWarpsAcross,
                            kResidentThreads);
}

std::string Kernel::describe(const Statement& statement) const {
  std::string text = fmt::format("  instruction  {}", statement.opcode);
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
