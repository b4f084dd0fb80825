// libcuda, for programs that link to the few of its functions that the runtime's stand-in has.
#include "test/gpusim/cudart/driver.h"

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }

CUresult cuDriverGetVersion(int* driverVersion) { return gpusim::driver_version(driverVersion); }

CUresult cuTensorMapEncodeTiled(CUtensorMap* tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void* globalAddress,
                                const cuuint64_t* globalDim, const cuuint64_t* globalStrides,
                                const cuuint32_t* boxDim, const cuuint32_t* elementStrides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2Promotion,
                                CUtensorMapFloatOOBfill oobFill) {
  return gpusim::encode_tiled(tensorMap, tensorDataType, tensorRank, globalAddress, globalDim,
                              globalStrides, boxDim, elementStrides, interleave, swizzle,
                              l2Promotion, oobFill);
}
