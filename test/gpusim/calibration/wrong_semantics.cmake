# Would the calibration notice if gpusim were wrong? Each entry builds a runtime in which one piece
# of one source is replaced, and some kernel must then give a wrong answer or a fault.
function(add_wrong_semantics name source right wrong)
  set(path ${PROJECT_SOURCE_DIR}/test/gpusim/${source})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(FIND "${text}" "${right}" found)
  if(found EQUAL -1)
    message(FATAL_ERROR "${source} no longer holds `${right}`: update ${CMAKE_CURRENT_LIST_FILE}")
  endif()
  string(REPLACE "${right}" "${wrong}" text "${text}")
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${text}" @ONLY)

  add_library(wrong_${name} SHARED ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  set_target_properties(wrong_${name} PROPERTIES
    OUTPUT_NAME cudart SOVERSION 13 LIBRARY_OUTPUT_DIRECTORY ${name})
  target_compile_options(wrong_${name} PRIVATE -O1 -w)
  target_link_libraries(wrong_${name} PRIVATE gpusim_options
    $<FILTER:$<TARGET_OBJECTS:gpusim_runtime>,EXCLUDE,/${source}>)
  add_dependencies(wrong_${name} gpusim_runtime)
  add_dependencies(calibration wrong_${name})

  add_calibration_test(wrong_${name} gpusim --arch sm_90
    env LD_PRELOAD=$<TARGET_FILE:wrong_${name}> $<TARGET_FILE:gpusim_calibration> --abort)
  set_tests_properties(calibration.wrong_${name} PROPERTIES PASS_REGULAR_EXPRESSION
    "wrong_elements == 0;gpusim: (race|deadlock|uninitialised|out-of-bounds|too many|accumulator|operand)")
endfunction()

add_wrong_semantics(offsets_swapped machine/descriptor.cpp
  "uint32_t start, leading, stride, width;"
  "uint32_t start, leading, stride, width; bool swapped = (std::swap(leading, stride), true);")
add_wrong_semantics(no_swizzle_in_tma machine/transfer.cpp "map.swizzle_bytes" "kChunkBytes")
add_wrong_semantics(no_swizzle_in_wgmma machine/descriptor.cpp
  "swizzle(d.start + offset, d.width)" "d.start + offset")
add_wrong_semantics(no_swizzle machine/swizzle.cpp "address / 128" "0")
foreach(width 128 64 32)
  add_wrong_semantics(no_swizzle_${width} machine/swizzle.cpp
    "address / 128" "width == ${width} ? 0 : address / 128")
endforeach()
add_wrong_semantics(relative_swizzle machine/descriptor.cpp
  "swizzle(d.start + offset, d.width)" "d.start + swizzle(offset, d.width)")
add_wrong_semantics(no_transposes machine/descriptor.cpp "operand.mn_major" "false")
add_wrong_semantics(accumulator_permuted instructions/wgmma.cpp "tile % 2 * 8" "8 - tile % 2 * 8")
add_wrong_semantics(fragments_permuted instructions/wgmma.cpp "registers[j]" "registers[j ^ 1]")
add_wrong_semantics(k_permuted machine/descriptor.cpp
  "operand.first_row + i, k," "operand.first_row + i, k ^ 8,")
add_wrong_semantics(nonzero_fill instructions/bulk_copy.cpp "[place], 0," "[place], 0x3c,")
add_wrong_semantics(partial_credit instructions/bulk_copy.cpp "credit += kChunkBytes" "credit += bytes")
add_wrong_semantics(phase_ignores_bytes machine/mbarrier.cpp " || barrier.bytes_owed != 0" "")
add_wrong_semantics(phase_starts_at_1 instructions/mbarriers.cpp "barrier.phase ^" "~barrier.phase ^")
add_wrong_semantics(lax_wgmma_wait instructions/wgmma.cpp
  "instruction.immediate = d.next_constant()" "instruction.immediate = d.next_constant() + 1")
add_wrong_semantics(no_multicast instructions/bulk_copy.cpp "ranks == kNoMulticast" "true")
add_wrong_semantics(no_cluster_wait instructions/barriers.cpp
  "auto& barrier = warp.cluster_barrier;"
  "auto& barrier = warp.cluster_barrier; warp.knows_cluster_runs = true; return barrier.reset();")
add_wrong_semantics(ranks_transposed machine/state.cpp
  "unflatten(block.rank, launch.cluster)"
  "Dim{block.rank / launch.cluster[1], block.rank % launch.cluster[1], 0}")
add_wrong_semantics(mapa_ignores_rank instructions/move.cpp "in_block(address, rank)" "address")
add_wrong_semantics(wgmma_ends_per_warp instructions/wgmma.cpp
  "member : warpgroup_of(warp, instruction, lanes)" "member : std::span(&warp, 1)")
add_wrong_semantics(always_accumulates instructions/wgmma.cpp "accumulates ? ~0U : 0" "~0U")
