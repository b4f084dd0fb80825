# `cmake --install`, and the same tree as CPack's archive. docs/installing.md describes it.
include(CMakePackageConfigHelpers)

# The programs look for their modules beside themselves, so bin/ has only links.
set(programs lib/dither)
set(package lib/cmake/Dither)

# Not install(TARGETS), for which CMake pads the build's own RUNPATH with empty entries. The loader
# takes those for the working folder.
foreach(target dither dither_parquet dither_convolution dither_cudnn gpusim)
  if(TARGET ${target})
    list(APPEND built $<TARGET_FILE:${target}>)
  endif()
endforeach()
foreach(library cuda cudart cublasLt nccl cudnn)
  if(TARGET gpusim_${library})
    set_property(TARGET gpusim_${library} APPEND PROPERTY BUILD_RPATH $ORIGIN/..)
    list(APPEND built $<TARGET_SONAME_FILE:gpusim_${library}>)
  endif()
endforeach()
configure_file(tools/cmake/install_programs.cmake.in install_programs.cmake @ONLY)
install(CODE "set(built \"${built}\")")
install(SCRIPT ${PROJECT_BINARY_DIR}/install_programs.cmake)

install(TARGETS dither_kernels dither_engine dither_models dither_optim dither_data dither_stb
  EXPORT DitherTargets DESTINATION lib)
install(DIRECTORY kernels engine models optim data DESTINATION include/dither
  FILES_MATCHING PATTERN *.h PATTERN *.cuh)
install(EXPORT DitherTargets NAMESPACE Dither:: DESTINATION ${package})
configure_package_config_file(tools/cmake/DitherConfig.cmake.in package/DitherConfig.cmake
  INSTALL_DESTINATION ${package} NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(package/DitherConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package})
install(FILES tools/cmake/cuda.cmake tools/cmake/libraries.cmake DESTINATION ${package})

install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/dither)
install(DIRECTORY docs DESTINATION share/dither)
install(DIRECTORY tools/experiments DESTINATION share/dither/tools)
install(PROGRAMS tools/feed_log.py tools/fetch_inception.py tools/from_pytorch.py
  DESTINATION share/dither/tools)

set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_FILE_NAME dither-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
