# Sets tickwheel_asio_target to a target for standalone Asio, or else tickwheel_asio_error. Both the
# build and the installed package use this. A parent project that has asio::asio keeps its own.
set(tickwheel_asio_error "")
if(TARGET asio::asio)
  set(tickwheel_asio_target asio::asio)
  return()
endif()

find_path(TICKWHEEL_ASIO_INCLUDE_DIR asio.hpp HINTS ${tickwheel_asio_hint}
  DOC "The folder that holds standalone Asio's asio.hpp")
set(tickwheel_asio_version 0)
set(tickwheel_asio_found "none")
if(EXISTS "${TICKWHEEL_ASIO_INCLUDE_DIR}/asio/version.hpp")
  file(STRINGS "${TICKWHEEL_ASIO_INCLUDE_DIR}/asio/version.hpp" tickwheel_asio_version
    REGEX "^#define ASIO_VERSION ")
  string(REGEX MATCH "[0-9]+" tickwheel_asio_version "${tickwheel_asio_version}")
  math(EXPR tickwheel_asio_found "${tickwheel_asio_version} / 100 % 1000")
  set(tickwheel_asio_found "1.${tickwheel_asio_found} in ${TICKWHEEL_ASIO_INCLUDE_DIR}")
endif()
if(tickwheel_asio_version LESS 102800)
  string(CONCAT tickwheel_asio_error
    "With TICKWHEEL_STANDALONE_ASIO, tickwheel needs standalone Asio 1.28 or later; found: "
    "${tickwheel_asio_found}. Add its prefix to CMAKE_PREFIX_PATH, set TICKWHEEL_ASIO_INCLUDE_DIR "
    "to the folder of asio.hpp, or define the target asio::asio first.")
  # So that the next run looks again.
  unset(TICKWHEEL_ASIO_INCLUDE_DIR CACHE)
  return()
endif()

set(tickwheel_asio_target tickwheel::standalone_asio)
if(NOT TARGET tickwheel::standalone_asio)
  add_library(tickwheel::standalone_asio INTERFACE IMPORTED)
  target_include_directories(tickwheel::standalone_asio INTERFACE "${TICKWHEEL_ASIO_INCLUDE_DIR}")
endif()
