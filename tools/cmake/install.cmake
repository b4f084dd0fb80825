# `cmake --install`, and the same tree as CPack's archive. docs/installing.md describes it.
include(CMakePackageConfigHelpers)

# The programs look for their modules beside themselves, so bin/ has only links.
set(programs lib/dither)
set(package lib/cmake/Dither)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
foreach(target dither gpusim dither_parquet dither_convolution dither_cudnn)
  if(NOT TARGET ${target})
    continue()
  endif()
  install(TARGETS ${target} DESTINATION ${programs} OPTIONAL)
  list(APPEND built $<TARGET_FILE:${target}>)
  if(NOT target MATCHES _)
    file(CREATE_LINK ../${programs}/${target} ${PROJECT_BINARY_DIR}/links/${target} SYMBOLIC)
    install(CODE "if(EXISTS \"$<TARGET_FILE:${target}>\")
      file(INSTALL \"${PROJECT_BINARY_DIR}/links/${target}\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/bin\")
    endif()")
  endif()
endforeach()
foreach(target gpusim_cuda gpusim_cudart gpusim_cublasLt gpusim_nccl gpusim_cudnn)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
    install(TARGETS ${target} DESTINATION ${programs}/gpusim-libs OPTIONAL)
  endif()
endforeach()

# Libraries that were fetched into the checkout would go with it, so they are copied.
configure_file(tools/cmake/copy_downloads.cmake.in copy_downloads.cmake @ONLY)
install(CODE "set(built \"${built}\")")
install(SCRIPT ${PROJECT_BINARY_DIR}/copy_downloads.cmake)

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
