cmake_minimum_required(VERSION 3.22)
project(Dither VERSION 0.2.0 LANGUAGES CXX)

option(DITHER_TESTS "Build the tests and gpusim" ${PROJECT_IS_TOP_LEVEL})
option(DITHER_SANITIZERS "Also build the data tests under ASan, UBSan and TSan" OFF)

# What tools/setup.sh fetches.
set(DITHER_DOWNLOADS ${PROJECT_SOURCE_DIR}/.cache CACHE PATH "Where fetched libraries lie")

include(tools/cmake/compilers.cmake)
include(tools/cmake/libraries.cmake)
include(tools/cmake/headers.cmake)

# A library of all the sources under a folder. Files whose names end in "cuda" need the toolkit.
function(dither_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cpp ${folder}/*.cu)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$|^tools/cudnn/|^data/arrow/|hopper[a-z_]*\\.cu$")
  if(NOT DITHER_CUDA)
    list(FILTER sources EXCLUDE REGEX "cuda\\.cpp$|\\.cu$")
  endif()
  add_library(dither_${folder} STATIC EXCLUDE_FROM_ALL ${sources})
  add_library(Dither::${folder} ALIAS dither_${folder})
  set_target_properties(dither_${folder} PROPERTIES EXPORT_NAME ${folder})
  target_link_libraries(dither_${folder} ${ARGN})
endfunction()

set(json $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
dither_library(kernels PUBLIC fmt::fmt OpenMP::OpenMP_CXX PRIVATE Dither::blas ${CMAKE_DL_LIBS})
dither_library(engine PUBLIC dither_kernels PRIVATE ${json})
dither_library(models PUBLIC dither_engine)
dither_library(optim PUBLIC dither_engine)
dither_library(data PUBLIC dither_engine PRIVATE dither_stb Iconv::Iconv PkgConfig::dither_codecs ${json})
add_subdirectory(data/arrow EXCLUDE_FROM_ALL)

target_compile_features(dither_kernels PUBLIC cxx_std_20)
target_include_directories(dither_kernels PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:include/dither>)
target_link_options(dither_kernels INTERFACE ${DITHER_RUNPATH})

if(DITHER_CUDA)
  target_compile_definitions(dither_kernels PUBLIC DITHER_CUDA)
  target_link_libraries(dither_kernels PUBLIC CUDA::cudart CUDA::cublasLt Dither::nccl)
  # With warnings as errors, a kernel that spills does not build.
  set(no_spills -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
  target_compile_options(dither_kernels PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:${no_spills}>)

  # wgmma exists for one target alone. The PTX is for gpusim.
  file(GLOB_RECURSE hopper_sources CONFIGURE_DEPENDS kernels/*hopper*.cu)
  add_library(dither_hopper OBJECT ${hopper_sources})
  set_target_properties(dither_hopper PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_definitions(dither_hopper PRIVATE DITHER_CUDA)
  target_include_directories(dither_hopper PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(dither_hopper PRIVATE
    -gencode=arch=compute_90a,code=sm_90a -gencode=arch=compute_90a,code=compute_90a ${no_spills})
  target_sources(dither_kernels PRIVATE $<TARGET_OBJECTS:dither_hopper>)
endif()

# A project that has fetched this one wants only the libraries.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

find_package(CLI11 REQUIRED)
dither_library(tools PUBLIC dither_models dither_optim dither_data nlohmann_json::nlohmann_json
  PRIVATE Dither::blas PkgConfig::dither_codecs)
if(DITHER_CUDA)
  add_subdirectory(tools/cudnn)
endif()

add_executable(dither tools/main.cpp)
target_link_libraries(dither PRIVATE dither_tools CLI11::CLI11)
target_compile_definitions(dither PRIVATE DITHER_VERSION="${PROJECT_VERSION}")

add_executable(dither_record tools/record/main.cpp)
target_link_libraries(dither_record PRIVATE dither_tools)

if(DITHER_TESTS)
  enable_testing()
  add_subdirectory(test)
  if(DITHER_SANITIZERS)
    add_subdirectory(test/data)
  endif()
endif()

include(tools/cmake/install.cmake)
