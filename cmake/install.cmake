# Install rules, the CMake and pkg-config descriptions, and CPack. All are relocatable.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tickwheel)
install(TARGETS tickwheel tickwheel_replace_steady_timer EXPORT tickwheel-targets)
install(DIRECTORY include/tickwheel TYPE INCLUDE)

# A dependency that the parent project builds may not be exportable, and then neither is this.
foreach(dependency ${tickwheel_boost_target} spdlog::spdlog)
  get_target_property(imported ${dependency} IMPORTED)
  if(NOT imported)
    return()
  endif()
endforeach()

install(EXPORT tickwheel-targets NAMESPACE tickwheel:: DESTINATION ${package_dir})
# The major version, as in the SONAME.
write_basic_package_version_file(tickwheel-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/tickwheel-config.cmake ${PROJECT_BINARY_DIR}/tickwheel-config-version.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH includedir_from_pc
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tickwheel.pc.in tickwheel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tickwheel.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
