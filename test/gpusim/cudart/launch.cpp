// Launching kernels, within the limits of the device and of each kernel's own bounds.
#include <cstring>

#include "test/gpusim/core/settings.h"
#include "test/gpusim/cudart/registry.h"
#include "test/gpusim/cudart/stream.h"
#include "test/gpusim/machine/scheduler.h"

namespace gpusim {
namespace {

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
  require(kernel.required_block.value_or(launch.block) == launch.block, cudaErrorInvalidValue,
          "{} was compiled for another size of block", kernel.name);
  require(threads <= kernel.resident_threads(), cudaErrorLaunchOutOfResources,
          "{} threads of {} registers are too many for a block of {}", threads,
          kernel.compiled_registers, kernel.name);
  const size_t limit = function.dynamic_shared_limit();
  require(launch.dynamic_shared_bytes <= limit, cudaErrorInvalidValue,
          "{} bytes of dynamic shared memory exceed the limit of {} for {}",
          launch.dynamic_shared_bytes, limit, kernel.name);
}

void check_cluster(const Function& function, const Launch& launch) {
  const Kernel& kernel = function.kernel();
  constexpr auto kError = cudaErrorInvalidClusterSize;
  const uint64_t most = std::min<uint64_t>(
      kernel.max_cluster_blocks, !arch().hopper()                 ? 1
                                 : function.allows_large_clusters ? kMaxClusterBlocks
                                                                  : kPortableClusterBlocks);
  const uint64_t blocks = volume(launch.cluster);
  require(blocks >= 1 && blocks <= most, kError,
          "a cluster has {} blocks, not from 1 to {}, for {}", blocks, most, kernel.name);
  require(kernel.required_cluster.value_or(launch.cluster) == launch.cluster, kError,
          "{} was compiled for another size of cluster", kernel.name);
  for (int axis = 0; axis < 3; ++axis) {
    require(launch.grid[axis] % launch.cluster[axis] == 0, kError,
            "grid.{} is {}, not a multiple of the cluster's {}, for {}", "xyz"[axis],
            launch.grid[axis], launch.cluster[axis], kernel.name);
  }
}

Dim cluster_of(const cudaLaunchConfig_t& config, const Kernel& kernel) {
  Dim cluster = kernel.required_cluster.value_or(Dim{1, 1, 1});
  for (const auto& [id, padding, value] : std::span(config.attrs, config.numAttrs)) {
    if (id == cudaLaunchAttributeClusterDimension) {
      cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
      continue;
    }
    const bool overlaps = id == cudaLaunchAttributeProgrammaticStreamSerialization;
    require(overlaps ? value.programmaticStreamSerializationAllowed == 0
                     : id == cudaLaunchAttributeIgnore,
            cudaErrorNotSupported, "launch attribute {} is not modelled", static_cast<int>(id));
  }
  return cluster;
}

void queue_launch(const cudaLaunchConfig_t& config, const void* stub, void** arguments) {
  const Function& function = function_at(stub);
  const Kernel& kernel = function.kernel();
  Launch launch{&function.program,
                {config.gridDim.x, config.gridDim.y, config.gridDim.z},
                {config.blockDim.x, config.blockDim.y, config.blockDim.z},
                cluster_of(config, kernel),
                config.dynamicSmemBytes,
                std::vector<std::byte>(kernel.parameter_bytes)};
  check_limits(function, launch);
  check_cluster(function, launch);
  for (const Extent& parameter : kernel.parameters) {
    std::memcpy(&launch.parameters[parameter.begin], *arguments++, parameter.size);
  }
  enqueue(config.stream, [launch = std::move(launch)] { run_grid(launch); });
}

// A stack, because a launch's arguments may launch kernels themselves.
thread_local std::vector<cudaLaunchConfig_t> configurations;

}  // namespace
}  // namespace gpusim

using namespace gpusim;

cudaError_t cudaLaunchKernel(const void* func, dim3 grid, dim3 block, void** args, size_t sharedMem,
                             cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    queue_launch({grid, block, sharedMem, stream}, func, args);
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* func, void** args) {
  return runtime_call(__func__, [&] {
    require(config != nullptr, cudaErrorInvalidValue, "the configuration is null");
    queue_launch(*config, func, args);
  });
}

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc's generated code calls these by name.
extern "C" {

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
    const cudaLaunchConfig_t& last = configurations.back();
    *grid = last.gridDim;
    *block = last.blockDim;
    *shared_bytes = last.dynamicSmemBytes;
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
