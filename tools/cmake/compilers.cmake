# Languages, warnings and code generation for everything in the tree.
include(CheckCXXSourceRuns)
include(CheckLanguage)
include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Designated initialisers leave out the fields that keep their defaults.
set(host_warnings -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${host_warnings};-fno-math-errno;-fno-trapping-math>")

# AVX2 rather than "native": a cluster's login node is often newer than its workers.
check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"avx2\"); }" DITHER_AVX2)
if(DITHER_AVX2)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-march=x86-64-v3>)
endif()

# RUNPATH yields to LD_LIBRARY_PATH, through which gpusim stands in; RPATH would not.
set(DITHER_RUNPATH LINKER:--enable-new-dtags)
add_link_options(${DITHER_RUNPATH})
# Programs look beside themselves too, which is where an installation has its libraries.
set(CMAKE_BUILD_RPATH $ORIGIN)

check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  option(DITHER_CUDA "Build the CUDA kernels and gpusim" ON)
else()
  option(DITHER_CUDA "Build the CUDA kernels and gpusim" OFF)
endif()

if(DITHER_CUDA)
  dither_enable_cuda()
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall>)

  # ptxas only remarks on a spill, or on a wgmma that it had to serialise or guard (its notes C75xx).
  # Either costs so much speed that the build fails instead. It reports spills only when asked to.
  set(DITHER_STRICT_NVCC ${PROJECT_BINARY_DIR}/strict-nvcc.sh)
  file(CONFIGURE OUTPUT ${DITHER_STRICT_NVCC} @ONLY CONTENT [[
output=$("$@" 2>&1)
status=$?
[ -z "$output" ] || printf '%s\n' "$output" >&2
if printf '%s\n' "$output" | grep -Eq '^ptxas .*(\(C75[0-9]{2}\)|spilled to local memory)'; then
  echo "error: a kernel spills registers, or ptxas has slowed a wgmma down" >&2
  exit 1
fi
exit $status
]])
  list(PREPEND CMAKE_CUDA_COMPILER_LAUNCHER sh ${DITHER_STRICT_NVCC})
endif()
