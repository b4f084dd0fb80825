# Linked against NVIDIA's libraries, like any program that gpusim runs.
add_library(gpusim_test_support STATIC support.cpp)
target_include_directories(gpusim_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gpusim_test_support PUBLIC dither_catch CUDA::cudart
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(gpusim_test_support PRIVATE -O0)

add_executable(gpusim_test cublaslt.cpp nccl.cpp streams.cpp
  faults.cu programs.cu races.cu scalars.cu stats.cu warps.cu)
set_target_properties(gpusim_test PROPERTIES CUDA_ARCHITECTURES 80-virtual)
# Its count of registers comes from machine code.
set_source_files_properties(programs.cu PROPERTIES COMPILE_OPTIONS -gencode=arch=compute_80,code=sm_80)
target_compile_options(gpusim_test PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
target_link_libraries(gpusim_test PRIVATE gpusim_test_support CUDA::cublasLt Dither::nccl OpenMP::OpenMP_CXX)
add_dependencies(gpusim_test gpusim)

# PTX alone: ptxas would repair some of the planted faults, and the build would then fail.
add_executable(gpusim_hopper_test bulk_copies.cu clusters.cu warpgroups.cu)
set_target_properties(gpusim_hopper_test PROPERTIES CUDA_ARCHITECTURES OFF)
target_compile_options(gpusim_hopper_test PRIVATE -gencode=arch=compute_90a,code=compute_90a)
target_link_libraries(gpusim_hopper_test PRIVATE gpusim_test_support)
add_dependencies(gpusim_hopper_test gpusim)

function(add_gpusim_test name)
  add_test(NAME gpusim.${name} COMMAND ${ARGN})
  set_tests_properties(gpusim.${name} PROPERTIES LABELS gpusim TIMEOUT 600)
endfunction()

foreach(tag cublaslt faults programs races scalars streams warps)
  add_gpusim_test(${tag} gpusim $<TARGET_FILE:gpusim_test> [${tag}])
endforeach()
add_gpusim_test(stats gpusim --stats stats.json $<TARGET_FILE:gpusim_test> [stats])
add_gpusim_test(shared_base gpusim --shared-base declared $<TARGET_FILE:gpusim_test> [shared-base])
foreach(copies lazy eager)
  add_gpusim_test(hopper_${copies}
    gpusim --arch sm_90 --copies ${copies} --stats ${copies}.json $<TARGET_FILE:gpusim_hopper_test>)
endforeach()
add_gpusim_test(sm_90 gpusim --arch sm_90 $<TARGET_FILE:gpusim_test> [limits])
add_gpusim_test(nccl gpusim --gpus 3 $<TARGET_FILE:gpusim_test> [nccl])
add_gpusim_test(launcher sh ${CMAKE_CURRENT_SOURCE_DIR}/launcher.sh $<TARGET_FILE:gpusim>)
add_gpusim_test(strict_build sh ${CMAKE_CURRENT_SOURCE_DIR}/strict-build.sh
  ${DITHER_STRICT_NVCC} ${CMAKE_CUDA_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/slow_kernels.cu)

# Dither's own kernels.
add_gpusim_test(counts gpusim --stats counts.json --shared-base declared
  env DITHER_TEST_DEVICE=cuda $<TARGET_FILE:dither_test> [counts])
# With few multiprocessors, so that each block's loop turns and its barriers come round again.
set(on_hopper --arch sm_90 --multiprocessors 2 --shared-base declared)
set(dither_test env DITHER_TEST_DEVICE=cuda $<TARGET_FILE:dither_test>)
add_gpusim_test(hopper_counts gpusim ${on_hopper} --stats hopper.json ${dither_test} [counts])
add_gpusim_test(hopper_kernels gpusim ${on_hopper} ${dither_test} "[hopper],attention*")
add_gpusim_test(hopper_kernels_shuffled
  gpusim ${on_hopper} --copies eager --seed 1 ${dither_test} "[hopper],a symmetric*")
add_gpusim_test(hopper_optim gpusim ${on_hopper} --seed 2 ${dither_test} "[optim],every kernel*")
add_gpusim_test(hopper_models gpusim ${on_hopper} ${dither_test} "[models],[parity]~[large]")
add_gpusim_test(tuning gpusim --arch sm_90 --gpus 2 --multiprocessors 2 --name-suffix " as hardware"
  ${dither_test} [tuning])
add_gpusim_test(remove_each_sync
  ${CMAKE_CURRENT_SOURCE_DIR}/remove-each-sync.sh $<TARGET_FILE:gpusim> $<TARGET_FILE:dither>)
