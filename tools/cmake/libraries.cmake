# What Dither's libraries link to. The installed package reads this file too.
find_package(fmt REQUIRED)
find_package(Iconv REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(dither_codecs REQUIRED IMPORTED_TARGET
  libarchive libexif libturbojpeg libutf8proc libwebp libwebpdemux zlib)

function(dither_import name file)
  add_library(Dither::${name} SHARED IMPORTED)
  set_target_properties(Dither::${name} PROPERTIES IMPORTED_LOCATION ${file})
endfunction()

# OpenBLAS's OpenMP build shares our threads. Its pthread build would compete with them.
find_library(DITHER_BLAS_LIBRARY NAMES openblaso openblas PATH_SUFFIXES openblas-openmp REQUIRED)
dither_import(blas ${DITHER_BLAS_LIBRARY})

if(DITHER_CUDA)
  find_package(CUDAToolkit 13.0 REQUIRED)
  find_library(DITHER_NCCL_LIBRARY libnccl.so.2 REQUIRED
    HINTS ${DITHER_DOWNLOADS} ${DITHER_DOWNLOADS}/nccl/nvidia/nccl/lib ${CUDAToolkit_LIBRARY_DIR})
  dither_import(nccl ${DITHER_NCCL_LIBRARY})
endif()
