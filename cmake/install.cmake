# Install rules, the CMake and pkg-config descriptions, and CPack. All are relocatable.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tickwheel)
install(TARGETS tickwheel tickwheel_replace_steady_timer EXPORT tickwheel-targets)
install(DIRECTORY include/tickwheel TYPE INCLUDE)

# A dependency that the parent project builds may not be exportable, and then neither is this.
get_target_property(dependencies tickwheel INTERFACE_LINK_LIBRARIES)
list(FILTER dependencies INCLUDE REGEX "^(Boost|spdlog)::")
foreach(dependency ${dependencies})
  get_target_property(imported ${dependency} IMPORTED)
  if(NOT imported)
    return()
  endif()
endforeach()

install(EXPORT tickwheel-targets NAMESPACE tickwheel:: DESTINATION ${package_dir})
# This is about source. The SONAME is about binaries, and changes more often.
write_basic_package_version_file(tickwheel-config-version.cmake COMPATIBILITY SameMajorVersion)

# What a program must have in common with this build.
set(built_standalone OFF)
set(asio_include_dir "")
if(TICKWHEEL_STANDALONE_ASIO)
  set(built_standalone ON)
  if(NOT TARGET asio::asio AND NOT TICKWHEEL_ASIO_INCLUDE_DIR IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    set(asio_include_dir ${TICKWHEEL_ASIO_INCLUDE_DIR})
  endif()
endif()
set(fmt_series "")
set(spdlog_series "")
if(TICKWHEEL_WITH_SPDLOG)
  string(REGEX MATCH "^[0-9]+" fmt_series "${fmt_VERSION}")
  string(REGEX MATCH "^[0-9]+[.][0-9]+" spdlog_series "${spdlog_VERSION}")
endif()

configure_file(cmake/tickwheel-config.cmake.in tickwheel-config.cmake @ONLY)
install(FILES cmake/find-asio.cmake cmake/precompiled-headers.cmake
  ${PROJECT_BINARY_DIR}/tickwheel-config.cmake
  ${PROJECT_BINARY_DIR}/tickwheel-config-version.cmake DESTINATION ${package_dir})

include(cmake/pkg-config.cmake)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
