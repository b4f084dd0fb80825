# CUTLASS's kernels, which are known to be right on hardware, under gpusim. They compile slowly:
#   DITHER_CUTLASS=on tools/setup.sh && ctest --test-dir build -C calibration -L calibration
find_path(DITHER_CUTLASS_HEADERS cute/tensor.hpp
  PATHS ${PROJECT_SOURCE_DIR}/.cache/cutlass/cutlass_library/source/include NO_DEFAULT_PATH)
if(NOT DITHER_CUTLASS_HEADERS)
  return()
endif()

add_executable(gpusim_calibration tiles.cu clusters.cu registers.cu layouts.cu ampere.cu attention.cu)
set_target_properties(gpusim_calibration PROPERTIES CUDA_ARCHITECTURES OFF)
target_compile_options(gpusim_calibration PRIVATE
  -gencode=arch=compute_90a,code=compute_90a -Xcompiler=-O0)
target_include_directories(gpusim_calibration SYSTEM PRIVATE ${DITHER_CUTLASS_HEADERS})
set_source_files_properties(attention.cu PROPERTIES
  COMPILE_OPTIONS -isystem=${DITHER_CUTLASS_HEADERS}/../examples/88_hopper_fmha)
target_link_libraries(gpusim_calibration PRIVATE gpusim_test_support)

add_custom_target(calibration)
add_dependencies(calibration gpusim gpusim_calibration)
add_test(NAME calibration.build CONFIGURATIONS calibration
  COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target calibration --parallel 2)
set_tests_properties(calibration.build PROPERTIES
  LABELS calibration FIXTURES_SETUP calibration TIMEOUT 3600)

function(add_calibration_test name)
  add_test(NAME calibration.${name} CONFIGURATIONS calibration COMMAND ${ARGN})
  set_tests_properties(calibration.${name} PROPERTIES
    LABELS calibration FIXTURES_REQUIRED calibration TIMEOUT 300)
endfunction()

foreach(copies lazy eager)
  foreach(seed RANGE 6)
    add_calibration_test(${copies}_${seed}
      gpusim --arch sm_90 --copies ${copies} --seed ${seed} $<TARGET_FILE:gpusim_calibration>)
  endforeach()
endforeach()

include(wrong_semantics.cmake)
