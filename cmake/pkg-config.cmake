# Installs tickwheel.pc, with what the CMake target would give a program.
list(GET tickwheel_boost_target 0 boost)
get_property(folders TARGET ${boost} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
list(APPEND folders ${asio_include_dir})
list(REMOVE_ITEM folders "" ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM folders REPLACE " " "\\\\ ")
list(TRANSFORM folders PREPEND -I)

get_property(definitions TARGET tickwheel PROPERTY INTERFACE_COMPILE_DEFINITIONS)
list(TRANSFORM definitions PREPEND -D)
string(JOIN " " pc_cflags -pthread ${definitions} ${folders})

list(TRANSFORM tickwheel_system_libraries PREPEND -l OUTPUT_VARIABLE libraries)
string(JOIN " " pc_libs -pthread ${libraries})

set(pc_requires "")
if(spdlog_series MATCHES "^([0-9]+)[.]([0-9]+)")
  math(EXPR next "${CMAKE_MATCH_2} + 1")
  set(pc_requires "spdlog >= ${spdlog_series}, spdlog < ${CMAKE_MATCH_1}.${next}")
elseif(TICKWHEEL_WITH_SPDLOG)
  set(pc_requires spdlog)
endif()

file(RELATIVE_PATH includedir_from_pc
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tickwheel.pc.in tickwheel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tickwheel.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
