// What a program can ask and choose about a kernel.
#include <algorithm>

#include "test/gpusim/core/rounding.h"
#include "test/gpusim/core/settings.h"
#include "test/gpusim/cudart/api.h"
#include "test/gpusim/cudart/registry.h"

using namespace gpusim;

cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attr, int value) {
  return runtime_call(__func__, [&] {
    Function& function = function_at(func);
    if (attr == cudaFuncAttributePreferredSharedMemoryCarveout) {
      return require(value >= -1 && value <= 100, cudaErrorInvalidValue, "not a percentage");
    }
    if (attr == cudaFuncAttributeNonPortableClusterSizeAllowed) {
      function.allows_large_clusters = value != 0;
      return;
    }
    require(attr == cudaFuncAttributeMaxDynamicSharedMemorySize, cudaErrorInvalidValue,
            "attribute {} is not modelled", static_cast<int>(attr));
    const size_t room = arch().max_shared_bytes - function.kernel().static_shared_bytes;
    require(value >= 0 && static_cast<size_t>(value) <= room, cudaErrorInvalidValue,
            "{} bytes of dynamic shared memory exceed the {} that {} has", value, room,
            arch().name);
    function.chosen_shared_limit = value;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr, const void* func) {
  return runtime_call(__func__, [&] {
    const Function& function = function_at(func);
    const Kernel& kernel = function.kernel();
    out(attr) = {};
    attr->sharedSizeBytes = kernel.static_shared_bytes;
    attr->localSizeBytes = kernel.local_bytes;
    attr->maxThreadsPerBlock = static_cast<int>(
        std::min<uint64_t>({kernel.max_threads, kernel.resident_threads(), kMaxBlockThreads}));
    attr->numRegs = static_cast<int>(kernel.compiled_registers);
    attr->ptxVersion = kernel.target;
    attr->binaryVersion = arch().capability;
    attr->maxDynamicSharedSizeBytes = static_cast<int>(function.dynamic_shared_limit());
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* numBlocks, const void* func,
                                                                   int blockSize,
                                                                   size_t dynamicSMemSize,
                                                                   unsigned) {
  return runtime_call(__func__, [&] {
    require(blockSize > 0, cudaErrorInvalidValue, "a block has {} threads", blockSize);
    const Kernel& kernel = function_at(func).kernel();
    const size_t by_threads = kernel.resident_threads() / kLanes / ceil_div(blockSize, kLanes);
    const size_t by_memory = (arch().max_shared_bytes + kReservedSharedBytes) /
                             (kernel.static_shared_bytes + dynamicSMemSize + kReservedSharedBytes);
    out(numBlocks) = static_cast<int>(std::min<size_t>({by_threads, by_memory, kResidentBlocks}));
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, const void* func,
                                                          int blockSize, size_t dynamicSMemSize) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize,
                                                                dynamicSMemSize, 0);
}
