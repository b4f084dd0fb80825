# Linked against NVIDIA's libraries, like any program that gpusim runs.
add_executable(gpusim_test
  support.cpp cublaslt.cpp nccl.cpp streams.cpp faults.cu scalars.cu warps.cu)
set_target_properties(gpusim_test PROPERTIES CUDA_ARCHITECTURES 80-virtual)
target_compile_options(gpusim_test PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
target_include_directories(gpusim_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gpusim_test PRIVATE dither_catch CUDA::cudart CUDA::cublasLt Dither::nccl)
add_dependencies(gpusim_test gpusim)

function(add_gpusim_test name)
  add_test(NAME gpusim.${name} COMMAND ${ARGN})
  set_tests_properties(gpusim.${name} PROPERTIES LABELS gpusim TIMEOUT 120)
endfunction()

foreach(tag cublaslt faults scalars streams warps)
  add_gpusim_test(${tag} gpusim $<TARGET_FILE:gpusim_test> [${tag}])
endforeach()
add_gpusim_test(sm_90 gpusim --arch sm_90 $<TARGET_FILE:gpusim_test> [limits])
add_gpusim_test(nccl gpusim --gpus 3 $<TARGET_FILE:gpusim_test> [nccl])
add_gpusim_test(launcher sh ${CMAKE_CURRENT_SOURCE_DIR}/launcher.sh $<TARGET_FILE:gpusim>)
