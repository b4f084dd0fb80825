# What only compiling Dither needs.
find_package(nlohmann_json REQUIRED)

find_path(DITHER_BLAS_HEADERS cblas.h PATH_SUFFIXES openblas-openmp openblas REQUIRED)
target_include_directories(Dither::blas INTERFACE ${DITHER_BLAS_HEADERS})

if(DITHER_CUDA)
  find_path(DITHER_NCCL_HEADERS nccl.h REQUIRED
    HINTS ${DITHER_DOWNLOADS}/nccl/nvidia/nccl/include ${CUDAToolkit_INCLUDE_DIRS})
  target_include_directories(Dither::nccl INTERFACE ${DITHER_NCCL_HEADERS})
endif()

# stb's headers hold its code, and few systems have it as a library.
find_path(DITHER_STB_HEADERS stb_image.h HINTS ${DITHER_DOWNLOADS} PATH_SUFFIXES stb REQUIRED)
file(CONFIGURE OUTPUT stb.cpp CONTENT [[
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_BMP
#define STBI_ONLY_GIF
#include <stb_image.h>
#include <stb_image_write.h>
]])
add_library(dither_stb STATIC EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/stb.cpp)
set_target_properties(dither_stb PROPERTIES EXPORT_NAME stb)
target_include_directories(dither_stb SYSTEM PUBLIC $<BUILD_INTERFACE:${DITHER_STB_HEADERS}>)
target_compile_options(dither_stb PRIVATE -w)
