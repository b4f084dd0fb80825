# What runs on cuDNN. Each is a library that `dither` loads when it needs it.
set(wheel ${DITHER_DOWNLOADS}/cudnn/nvidia/cudnn)
find_path(DITHER_CUDNN_HEADERS cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${wheel}/include)
find_library(DITHER_CUDNN_LIBRARY libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR} ${wheel}/lib)
if(NOT (DITHER_CUDNN_HEADERS AND DITHER_CUDNN_LIBRARY))
  message(STATUS "No cuDNN 9, so this build computes FID on the CPU only")
  return()
endif()

function(add_cudnn_module name source)
  add_library(${name} MODULE ${source})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PRIVATE ${DITHER_CUDNN_HEADERS})
  target_link_libraries(${name} PRIVATE ${DITHER_CUDNN_LIBRARY} CUDA::cudart)
endfunction()

# Inception's layers.
add_cudnn_module(dither_convolution convolution.cpp)
add_dependencies(dither_tools dither_convolution)

# Attention's yardstick.
find_path(DITHER_CUDNN_FRONTEND cudnn_frontend.h HINTS ${DITHER_DOWNLOADS}/cudnn-frontend/include)
if(NOT DITHER_CUDNN_FRONTEND)
  message(STATUS "No C++ frontend for cuDNN, so `bench kernels` will not time its attention")
  return()
endif()
add_cudnn_module(dither_cudnn attention.cpp)
target_include_directories(dither_cudnn SYSTEM PRIVATE ${DITHER_CUDNN_FRONTEND})
target_compile_definitions(dither_cudnn PRIVATE CUDNN_FRONTEND_SKIP_JSON_LIB)
# Its host code runs once, while a graph is captured, and takes a minute to optimise.
target_compile_options(dither_cudnn PRIVATE -O0)
