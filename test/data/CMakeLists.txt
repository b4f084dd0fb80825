# The data code and its tests once more, under sanitizers. The rest of the tree is left out, and each
# program is compiled in few pieces, so that this takes a minute.
file(GLOB library CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/*.cpp)
file(GLOB tests CONFIGURE_DEPENDS *.cpp)
list(FILTER tests EXCLUDE REGEX "/commands\\.cpp$")
set(below engine/environment.cpp engine/files.cpp engine/safetensors.cpp kernels/core/check.cpp
  kernels/core/module.cpp test/support/scratch.cpp)
list(TRANSFORM below PREPEND ${PROJECT_SOURCE_DIR}/)
set_source_files_properties(${library} PROPERTIES UNITY_GROUP library)
set_source_files_properties(${tests} PROPERTIES UNITY_GROUP tests)
set_source_files_properties(${below} PROPERTIES UNITY_GROUP below)

function(add_sanitized name sanitizers)
  set(program dither_data_${name})
  add_executable(${program} ${library} ${tests} ${below})
  set_target_properties(${program} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_MODE GROUP EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${program} PRIVATE _GLIBCXX_ASSERTIONS DITHER_SOURCE="${PROJECT_SOURCE_DIR}")
  target_compile_options(${program} PRIVATE
    -O0 -g1 -Wno-subobject-linkage -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  target_link_options(${program} PRIVATE -fsanitize=${sanitizers})
  target_link_libraries(${program} PRIVATE
    dither_catch fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX dither_stb Iconv::Iconv PkgConfig::dither_codecs)
  # GCC 12's sanitizers do not start where addresses are as random as newer kernels make them.
  add_test(NAME data.${name} COMMAND setarch -R $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(data.${name} PROPERTIES LABELS sanitizers TIMEOUT 600)
endfunction()

add_sanitized(asan address,undefined,float-cast-overflow)
add_sanitized(tsan thread "~[fuzz]")
