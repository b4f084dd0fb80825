include(${PROJECT_SOURCE_DIR}/tools/cmake/catch.cmake)

file(GLOB sources CONFIGURE_DEPENDS
  support/*.cpp kernels/*.cpp engine/*.cpp optim/*.cpp models/*.cpp data/*.cpp tools/*.cpp tree/*.cpp)
add_executable(dither_test ${sources})
# Catch2's macros take long to optimise, and the references are short loops.
target_compile_options(dither_test PRIVATE -O1)
target_link_libraries(dither_test PRIVATE dither_tools dither_catch dither_stb PkgConfig::dither_codecs)
add_library(dither_faults MODULE faults/preload.cpp)
set_target_properties(dither_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(dither_faults PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(dither_test dither dither_faults)
target_compile_definitions(dither_test PRIVATE DITHER_SOURCE="${PROJECT_SOURCE_DIR}")

# The tests find their data beside the program, so that the two can be carried off together.
file(GLOB cases CONFIGURE_DEPENDS parity/*.json)
foreach(case ${cases})
  cmake_path(GET case FILENAME name)
  configure_file(${case} ${PROJECT_BINARY_DIR}/parity/${name} COPYONLY)
endforeach()
configure_file(models/inception.json ${PROJECT_BINARY_DIR}/inception.json COPYONLY)

function(add_tests device)
  cmake_parse_arguments("" "" "" "TAGS;LAUNCHER" ${ARGN})
  foreach(tag ${_TAGS})
    add_test(NAME ${device}.${tag} COMMAND ${_LAUNCHER} $<TARGET_FILE:dither_test> "[${tag}]~[large]")
    set_tests_properties(${device}.${tag} PROPERTIES
      LABELS ${device} ENVIRONMENT DITHER_TEST_DEVICE=${device} TIMEOUT 600)
  endforeach()
endfunction()

set(on_each_device kernels engine optim models parity train bench)
add_tests(cpu TAGS ${on_each_device} host faults)

add_test(NAME tree.includes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tree/includes.sh ${PROJECT_SOURCE_DIR})
foreach(way installed fetched)
  add_test(NAME tree.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tree/library.sh
    ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER} "${CMAKE_CUDA_COMPILER}")
endforeach()
set_tests_properties(tree.includes tree.installed tree.fetched PROPERTIES LABELS tree TIMEOUT 900)

if(DITHER_CUDA)
  add_subdirectory(gpusim)
  add_test(NAME cuda.wide_accesses
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kernels/wide-accesses.sh $<TARGET_FILE:dither_kernels>)
  add_test(NAME cuda.report COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools/gpu-report.sh ${PROJECT_BINARY_DIR})
  # These need several GPUs, so they always get gpusim's.
  add_test(NAME cuda.ranks COMMAND gpusim --gpus 4 $<TARGET_FILE:dither_test> "[ranks]")
  add_test(NAME cuda.faults COMMAND gpusim --gpus 4 $<TARGET_FILE:dither_test> "[faults]")
  add_test(NAME cuda.launchers
    COMMAND gpusim --gpus 2 ${CMAKE_CURRENT_SOURCE_DIR}/tools/launchers.sh $<TARGET_FILE:dither>)
  add_test(NAME cuda.manual COMMAND gpusim --gpus 8 $<TARGET_FILE:dither_test> "[manual]")
  set_tests_properties(cuda.ranks cuda.faults cuda.launchers cuda.manual PROPERTIES LABELS cuda TIMEOUT 600
    SKIP_RETURN_CODE 77 ENVIRONMENT "DITHER_TEST_DEVICE=cuda;DITHER_TEST_GPUS=4")
  add_tests(cuda TAGS ${on_each_device}
    LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/with-gpu.sh $<TARGET_FILE:gpusim>)
endif()
