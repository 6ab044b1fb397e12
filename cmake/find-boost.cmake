# Sets tickwheel_boost_target. A parent project that builds Boost itself keeps its own.
# On standalone Asio, only Boost's header-only containers and pointers are used.
set(libraries intrusive smart_ptr unordered)
if(NOT TICKWHEEL_STANDALONE_ASIO)
  list(PREPEND libraries asio beast)
endif()
list(GET libraries 0 first)
if(TARGET Boost::${first})
  set(tickwheel_boost_target "")
  foreach(library ${libraries})
    if(TARGET Boost::${library})
      list(APPEND tickwheel_boost_target Boost::${library})
    endif()
  endforeach()
  return()
endif()

find_package(Boost 1.81 CONFIG QUIET)
if(NOT Boost_FOUND)
  set(found "none")
  if(Boost_CONSIDERED_VERSIONS)
    list(REMOVE_DUPLICATES Boost_CONSIDERED_VERSIONS)
    list(JOIN Boost_CONSIDERED_VERSIONS ", " found)
  endif()
  message(FATAL_ERROR
    "tickwheel needs Boost 1.81 or later; found: ${found}. On Debian 12 install "
    "libboost1.81-dev (libboost-dev is 1.74). Elsewhere, point Boost_ROOT at a newer Boost.")
endif()
set(tickwheel_boost_target Boost::headers)
