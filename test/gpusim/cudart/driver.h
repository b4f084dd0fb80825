// The driver's functions, which a program gets through cudaGetDriverEntryPointByVersion.
#pragma once

#include <cuda.h>

namespace gpusim {

decltype(cuDriverGetVersion) driver_version;
decltype(cuTensorMapEncodeTiled) encode_tiled;

}  // namespace gpusim
