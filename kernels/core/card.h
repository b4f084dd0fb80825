// What the kernels ask about the GPU that this process has opened.
#pragma once

#include <string>

namespace dither {

#ifdef DITHER_CUDA
int multiprocessors();
// The Hopper kernels run on compute capability 9.0, and on no other.
bool is_hopper();
// Of the driver and of cuBLASLt.
std::string library_versions();
#else
inline bool is_hopper() { return false; }
inline std::string library_versions() { return ""; }
#endif

}  // namespace dither
