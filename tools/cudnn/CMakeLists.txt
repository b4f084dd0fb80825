# Attention's yardstick. It is built where cuDNN and its C++ frontend are found.
find_path(DITHER_CUDNN_FRONTEND cudnn_frontend.h HINTS ${PROJECT_SOURCE_DIR}/.cache/cudnn-frontend/include)
set(wheel ${PROJECT_SOURCE_DIR}/.cache/cudnn/nvidia/cudnn)
find_path(DITHER_CUDNN_HEADERS cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${wheel}/include)
find_library(DITHER_CUDNN_LIBRARY libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR} ${wheel}/lib)
if(NOT (DITHER_CUDNN_FRONTEND AND DITHER_CUDNN_HEADERS AND DITHER_CUDNN_LIBRARY))
  message(STATUS "No cuDNN 9 with its frontend, so `bench kernels` will not time its attention")
  return()
endif()

add_library(dither_cudnn MODULE attention.cpp)
set_target_properties(dither_cudnn PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(dither_cudnn PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(dither_cudnn SYSTEM PRIVATE ${DITHER_CUDNN_FRONTEND} ${DITHER_CUDNN_HEADERS})
target_compile_definitions(dither_cudnn PRIVATE CUDNN_FRONTEND_SKIP_JSON_LIB)
# Its host code runs once, while a graph is captured, and takes a minute to optimise.
target_compile_options(dither_cudnn PRIVATE -O0)
target_link_libraries(dither_cudnn PRIVATE ${DITHER_CUDNN_LIBRARY} CUDA::cudart)
