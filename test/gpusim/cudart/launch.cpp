// Kernels: their registration by nvcc's start-up code, their attributes, and <<<>>>.
#include <cstring>
#include <list>
#include <optional>

#include "test/gpusim/core/arch.h"
#include "test/gpusim/cudart/stream.h"
#include "test/gpusim/instructions/families.h"
#include "test/gpusim/machine/scheduler.h"

namespace gpusim {
namespace {

// Nothing is read until one of its kernels is needed.
struct Fatbin {
  const void* wrapper;
  std::optional<Module> module;
};

struct Function {
  Fatbin* fatbin;
  const char* name;
  std::optional<Program> program;
  std::optional<size_t> dynamic_shared_limit;
};

struct Registry {
  std::list<Fatbin> fatbins;
  std::map<const void*, Function> functions;  // by host stub
};

Registry& registry() {
  static auto* the_registry = new Registry;
  return *the_registry;
}

Function& decoded_function(const void* stub) {
  const auto found = registry().functions.find(stub);
  require(found != registry().functions.end(), cudaErrorInvalidDeviceFunction,
          "no kernel is registered at {}", stub);
  Function& function = found->second;
  auto& [wrapper, module] = *function.fatbin;
  if (!module) module.emplace(ptx_in_fatbin(wrapper, arch().capability));
  if (!function.program) {
    function.program = Decoder::decode(parse_kernel(*module, function.name), instruction_set());
  }
  return function;
}

void check_limits(const Function& function, const Launch& launch) {
  const Kernel& kernel = launch.program->kernel;
  for (int axis = 0; axis < 3; ++axis) {
    const auto check = [&](const char* what, int64_t size, int limit) {
      require(size >= 1 && size <= limit, cudaErrorInvalidConfiguration,
              "{}.{} is {}, not from 1 to {}, for {}", what, "xyz"[axis], size, limit, kernel.name);
    };
    check("grid", launch.grid[axis], kMaxGridSize[axis]);
    check("block", launch.block[axis], kMaxBlockSize[axis]);
  }
  const uint32_t threads = launch.block[0] * launch.block[1] * launch.block[2];
  require(threads <= kMaxBlockThreads, cudaErrorInvalidConfiguration,
          "{} threads are too many for a block of {}", threads, kernel.name);
  require(threads <= kernel.max_threads, cudaErrorInvalidValue,
          "{} threads exceed the launch bound of {} for {}", threads, kernel.max_threads,
          kernel.name);
  const size_t limit =
      function.dynamic_shared_limit.value_or(kDefaultSharedBytes - kernel.static_shared_bytes);
  require(launch.dynamic_shared_bytes <= limit, cudaErrorInvalidValue,
          "{} bytes of dynamic shared memory exceed the limit of {} for {}",
          launch.dynamic_shared_bytes, limit, kernel.name);
}

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  cudaStream_t stream;
};

// A stack, because a launch's arguments may launch kernels themselves.
thread_local std::vector<Configuration> configurations;

}  // namespace
}  // namespace gpusim

using namespace gpusim;

cudaError_t cudaLaunchKernel(const void* func, dim3 grid, dim3 block, void** args, size_t sharedMem,
                             cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    const Function& function = decoded_function(func);
    const Kernel& kernel = function.program->kernel;
    Launch launch{&*function.program,
                  {grid.x, grid.y, grid.z},
                  {block.x, block.y, block.z},
                  sharedMem,
                  std::vector<std::byte>(kernel.parameter_bytes)};
    check_limits(function, launch);
    for (const Extent& parameter : kernel.parameters) {
      std::memcpy(&launch.parameters[parameter.begin], *args++, parameter.size);
    }
    enqueue(stream, [launch = std::move(launch)] { run_grid(launch); });
  });
}

cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attr, int value) {
  return runtime_call(__func__, [&] {
    Function& function = decoded_function(func);
    if (attr == cudaFuncAttributePreferredSharedMemoryCarveout) {
      return require(value >= -1 && value <= 100, cudaErrorInvalidValue, "not a percentage");
    }
    require(attr == cudaFuncAttributeMaxDynamicSharedMemorySize, cudaErrorInvalidValue,
            "attribute {} is not modelled", static_cast<int>(attr));
    const size_t room = arch().max_shared_bytes - function.program->kernel.static_shared_bytes;
    require(value >= 0 && static_cast<size_t>(value) <= room, cudaErrorInvalidValue,
            "{} bytes of dynamic shared memory exceed the {} that {} has", value, room,
            arch().name);
    function.dynamic_shared_limit = value;
  });
}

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
  registry().functions[stub] = {reinterpret_cast<Fatbin*>(fatbin), name};
}

// Variables are found in the PTX, and modules last as long as the process: these have nothing to
// do.
void __cudaRegisterVar(void**, char*, char*, const char*, int, size_t, int, int) {}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  configurations.push_back({grid, block, shared_bytes, stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       void* stream) {
  return runtime_call(__func__, [&] {
    require(!configurations.empty(), cudaErrorMissingConfiguration,
            "a kernel was called without <<<>>>");
    const Configuration& last = configurations.back();
    *grid = last.grid;
    *block = last.block;
    *shared_bytes = last.shared_bytes;
    *static_cast<cudaStream_t*>(stream) = last.stream;
    configurations.pop_back();
  });
}

// A kernel's handle is the address of its host stub.
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* stub) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(stub));
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** args,
                               size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, args, shared_bytes, stream);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
