#include "test/gpusim/cudart/registry.h"

#include <list>

#include "test/gpusim/core/immortal.h"
#include "test/gpusim/core/settings.h"
#include "test/gpusim/cudart/api.h"
#include "test/gpusim/instructions/families.h"
#include "test/gpusim/ptx/fatbin.h"

namespace gpusim {
namespace {

struct Fatbin {
  const void* wrapper;
  std::optional<Module> parsed;

  const Module& module() {
    if (!parsed) parsed.emplace(ptx_in_fatbin(wrapper, arch().capability));
    return *parsed;
  }
};

struct Symbol {
  Fatbin* fatbin;
  const char* name;
};

struct Registry {
  std::list<Fatbin> fatbins;
  std::map<const void*, Symbol> kernels;
  std::map<const void*, Symbol> variables;
  std::map<const void*, Function> functions;
};

Registry& registry() { return immortal<Registry>(); }

}  // namespace

size_t Function::dynamic_shared_limit() const {
  return chosen_shared_limit.value_or(kDefaultSharedBytes - kernel().static_shared_bytes);
}

Function& function_at(const void* stub) {
  auto& functions = registry().functions;
  if (const auto known = functions.find(stub); known != functions.end()) return known->second;
  const auto found = registry().kernels.find(stub);
  require(found != registry().kernels.end(), cudaErrorInvalidDeviceFunction,
          "no kernel is registered at {}", stub);
  const auto [fatbin, name] = found->second;
  Kernel kernel = parse_kernel(fatbin->module(), name);
  kernel.compiled_registers = registers_in_fatbin(fatbin->wrapper, arch().capability, name);
  return functions[stub] = {Decoder::decode(std::move(kernel), instruction_set())};
}

Region variable_at(const void* symbol) {
  const auto found = registry().variables.find(symbol);
  require(found != registry().variables.end(), cudaErrorInvalidSymbol,
          "no variable is registered at {}", symbol);
  const auto [fatbin, name] = found->second;
  const auto& addresses = fatbin->module().global_addresses;
  require(addresses.contains(name), cudaErrorInvalidSymbol, "the PTX has no variable {}", name);
  return heap::nearest(addresses.at(name));
}

}  // namespace gpusim

using namespace gpusim;

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc's generated code calls these by name.
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  const auto lock = lock_runtime();
  Fatbin& fatbin = registry().fatbins.emplace_back();
  fatbin.wrapper = wrapper;
  return reinterpret_cast<void**>(&fatbin);
}

void __cudaRegisterFunction(void** fatbin, const char* stub, char*, const char* name, int, uint3*,
                            uint3*, dim3*, dim3*, int*) {
  const auto lock = lock_runtime();
  registry().kernels[stub] = {reinterpret_cast<Fatbin*>(fatbin), name};
}

void __cudaRegisterVar(void** fatbin, char* symbol, char*, const char* name, int, size_t, int,
                       int) {
  const auto lock = lock_runtime();
  registry().variables[symbol] = {reinterpret_cast<Fatbin*>(fatbin), name};
}

// Modules last as long as the process, so these have nothing to do.
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
