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
# The major version, as in the SONAME.
write_basic_package_version_file(tickwheel-config-version.cmake COMPATIBILITY SameMajorVersion)

# What a program must have in common with this build.
set(built_standalone OFF)
set(asio_include_dir "")
set(pc_asio_flags "")
if(TICKWHEEL_STANDALONE_ASIO)
  set(built_standalone ON)
  set(pc_asio_flags " -DTICKWHEEL_STANDALONE_ASIO")
  if(NOT TARGET asio::asio AND NOT TICKWHEEL_ASIO_INCLUDE_DIR IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    set(asio_include_dir ${TICKWHEEL_ASIO_INCLUDE_DIR})
    string(REPLACE " " "\\ " escaped "${asio_include_dir}")
    string(APPEND pc_asio_flags " -I${escaped}")
  endif()
endif()
string(REGEX MATCH "^[0-9]+" fmt_series "${fmt_VERSION}")
string(REGEX MATCH "^([0-9]+)[.]([0-9]+)" spdlog_series "${spdlog_VERSION}")
set(pc_requires spdlog)
if(spdlog_series)
  math(EXPR next "${CMAKE_MATCH_2} + 1")
  set(pc_requires "spdlog >= ${spdlog_series}, spdlog < ${CMAKE_MATCH_1}.${next}")
endif()

configure_file(cmake/tickwheel-config.cmake.in tickwheel-config.cmake @ONLY)
install(FILES cmake/find-asio.cmake ${PROJECT_BINARY_DIR}/tickwheel-config.cmake
  ${PROJECT_BINARY_DIR}/tickwheel-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH includedir_from_pc
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tickwheel.pc.in tickwheel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tickwheel.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
