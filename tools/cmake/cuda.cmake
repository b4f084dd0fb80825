# How CUDA code is compiled, here and in projects that add kernels of their own.

macro(dither_enable_cuda)
  # Machine code for Ampere, Ada and Hopper; compute_80 PTX for later cards and for gpusim.
  set(CMAKE_CUDA_ARCHITECTURES 80 90-real CACHE STRING "CUDA architectures")
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_EXTENSIONS OFF)
  enable_language(CUDA)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # which Debian 12's CMake does not know
  # gpusim reads the PTX, so it is not compressed.
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--no-compress;--expt-relaxed-constexpr;-lineinfo>")
endmacro()

# Names a project's .cu files, before the target that has them. Without CUDA they are compiled as C++.
macro(dither_kernel_sources)
  if(DITHER_CUDA)
    dither_enable_cuda()
    # fmt 9 turns constexpr off for nvcc, and then does not compile as C++20.
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_DEFINITIONS FMT_USE_CONSTEXPR=1)
  else()
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
  endif()
endmacro()
