# gpusim: the launcher, and the libraries that it puts in place of NVIDIA's. See docs/gpusim.md.
find_package(fmt REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(gpusim_options INTERFACE)
target_include_directories(gpusim_options INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(gpusim_options SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(gpusim_options INTERFACE
  -fPIC -fno-semantic-interposition -fvisibility-inlines-hidden)
# A program asks for each symbol at a version named after the library, which --default-symver gives.
target_link_options(gpusim_options INTERFACE LINKER:--default-symver,-Bsymbolic-functions)
target_link_libraries(gpusim_options INTERFACE fmt::fmt OpenMP::OpenMP_CXX)

function(add_stand_in name)
  add_library(gpusim_${name} SHARED ${ARGN})
  set_target_properties(gpusim_${name} PROPERTIES
    OUTPUT_NAME ${name}
    SOVERSION 13
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpusim-libs)
  target_link_libraries(gpusim_${name} PRIVATE gpusim_options)
endfunction()

# Objects, so that the calibration can link them again with one of them made wrong.
file(GLOB runtime_sources CONFIGURE_DEPENDS
  core/*.cpp ptx/*.cpp decode/*.cpp instructions/*.cpp machine/*.cpp hazards/*.cpp cudart/*.cpp)
add_library(gpusim_runtime OBJECT ${runtime_sources})
target_link_libraries(gpusim_runtime PRIVATE gpusim_options)
add_stand_in(cudart $<TARGET_OBJECTS:gpusim_runtime>)

add_stand_in(cuda driver/exports.cpp)
set_target_properties(gpusim_cuda PROPERTIES SOVERSION 1)
target_link_libraries(gpusim_cuda PRIVATE gpusim_cudart)

add_library(gpusim_gemm OBJECT blas/gemm.cpp)
target_link_libraries(gpusim_gemm PRIVATE gpusim_options PUBLIC Dither::blas)

add_stand_in(cublasLt cublaslt/descriptors.cpp cublaslt/matmul.cpp cublaslt/product.cpp)
target_link_libraries(gpusim_cublasLt PRIVATE gpusim_cudart gpusim_gemm)

add_stand_in(nccl nccl/collectives.cpp nccl/communicator.cpp nccl/exchange.cpp)
set_target_properties(gpusim_nccl PROPERTIES SOVERSION 2)
target_include_directories(gpusim_nccl SYSTEM PRIVATE ${DITHER_NCCL_HEADERS})
target_link_libraries(gpusim_nccl PRIVATE gpusim_cudart)

add_executable(gpusim launcher.cpp core/fail.cpp core/settings.cpp core/stats.cpp)
target_include_directories(gpusim PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gpusim PRIVATE fmt::fmt)
add_dependencies(gpusim gpusim_cuda gpusim_cudart gpusim_cublasLt gpusim_nccl)

if(TARGET dither_convolution)
  add_stand_in(cudnn cudnn/descriptors.cpp cudnn/layers.cpp)
  set_target_properties(gpusim_cudnn PROPERTIES SOVERSION 9)
  target_include_directories(gpusim_cudnn SYSTEM PRIVATE ${DITHER_CUDNN_HEADERS})
  target_link_libraries(gpusim_cudnn PRIVATE gpusim_cudart gpusim_gemm)
  add_dependencies(gpusim gpusim_cudnn)
endif()

add_subdirectory(tests)
add_subdirectory(calibration EXCLUDE_FROM_ALL)
