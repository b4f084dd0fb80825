# What Dither builds on. tools/setup.sh installs all of it.
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET
  libarchive libexif libturbojpeg libutf8proc libwebp libwebpdemux stb zlib)

# OpenBLAS's OpenMP build shares our threads. Its pthread build would compete with them.
find_library(DITHER_BLAS_LIBRARY NAMES openblaso openblas PATH_SUFFIXES openblas-openmp REQUIRED)
find_path(DITHER_BLAS_HEADERS cblas.h PATH_SUFFIXES openblas-openmp openblas REQUIRED)
add_library(Dither::blas SHARED IMPORTED)
set_target_properties(Dither::blas PROPERTIES
  IMPORTED_LOCATION ${DITHER_BLAS_LIBRARY}
  INTERFACE_INCLUDE_DIRECTORIES ${DITHER_BLAS_HEADERS})

if(DITHER_CUDA)
  set(wheel ${PROJECT_SOURCE_DIR}/.cache/nccl/nvidia/nccl)
  find_library(DITHER_NCCL_LIBRARY libnccl.so.2 HINTS ${wheel}/lib ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
  find_path(DITHER_NCCL_HEADERS nccl.h HINTS ${wheel}/include ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
  add_library(Dither::nccl SHARED IMPORTED)
  set_target_properties(Dither::nccl PROPERTIES
    IMPORTED_LOCATION ${DITHER_NCCL_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${DITHER_NCCL_HEADERS})
endif()
