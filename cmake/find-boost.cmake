# Sets tickwheel_boost_target. A parent project that builds Boost itself keeps its own.
if(TARGET Boost::asio)
  set(tickwheel_boost_target Boost::asio)
  foreach(library beast intrusive smart_ptr)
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
