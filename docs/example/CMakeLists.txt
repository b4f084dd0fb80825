cmake_minimum_required(VERSION 3.22)
project(Mlp LANGUAGES CXX)

if(DITHER_GIT)
  include(FetchContent)
  FetchContent_Declare(Dither GIT_REPOSITORY ${DITHER_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(Dither)
else()
  find_package(Dither 0.2 REQUIRED)
endif()

dither_kernel_sources(mlp.cu)
add_executable(mlp mlp.cu)
target_link_libraries(mlp PRIVATE Dither::optim)
