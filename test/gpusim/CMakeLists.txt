# gpusim: the launcher, and the libraries that it puts in place of NVIDIA's. See docs/gpusim.md.
find_package(fmt REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# A program asks for each symbol at a version named after the library, which --default-symver gives.
function(add_stand_in name)
  add_library(gpusim_${name} SHARED ${ARGN})
  set_target_properties(gpusim_${name} PROPERTIES
    OUTPUT_NAME ${name}
    SOVERSION 13
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpusim-libs
    VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(gpusim_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(gpusim_${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_options(gpusim_${name} PRIVATE -fno-semantic-interposition)
  target_link_options(gpusim_${name} PRIVATE LINKER:--default-symver,-Bsymbolic-functions)
  target_link_libraries(gpusim_${name} PRIVATE fmt::fmt OpenMP::OpenMP_CXX)
endfunction()

file(GLOB runtime_sources CONFIGURE_DEPENDS
  core/*.cpp ptx/*.cpp decode/*.cpp instructions/*.cpp machine/*.cpp cudart/*.cpp)
add_stand_in(cudart ${runtime_sources})

add_stand_in(cublasLt cublaslt/descriptors.cpp cublaslt/matmul.cpp cublaslt/product.cpp)
target_link_libraries(gpusim_cublasLt PRIVATE gpusim_cudart Dither::blas)

add_stand_in(nccl nccl/collectives.cpp nccl/communicator.cpp nccl/exchange.cpp)
set_target_properties(gpusim_nccl PROPERTIES SOVERSION 2)
target_include_directories(gpusim_nccl SYSTEM PRIVATE ${DITHER_NCCL_HEADERS})
target_link_libraries(gpusim_nccl PRIVATE gpusim_cudart)

add_executable(gpusim launcher.cpp core/arch.cpp core/fail.cpp)
target_include_directories(gpusim PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gpusim PRIVATE fmt::fmt)
add_dependencies(gpusim gpusim_cudart gpusim_cublasLt gpusim_nccl)

add_subdirectory(tests)
