# Makes tickwheel::replace_steady_timer work with target_precompile_headers on GCC. Both the build
# and the installed package use this.
#
# GCC ignores a precompiled header that comes after any other header, and the replacement has to come
# before Asio. So it goes inside the precompiled header, at the top. A usage requirement can only add
# to the end of that list, so this is done once the project has declared all its targets. It has no
# effect on a target that does not link the replacement.
include_guard(GLOBAL)

function(tickwheel_precompile_replacement directory)
  set(wanted "$<AND:$<COMPILE_LANG_AND_ID:CXX,GNU>,$<BOOL:$<TARGET_PROPERTY:TICKWHEEL_REPLACED>>>")
  set(header "$<BUILD_INTERFACE:$<${wanted}:<tickwheel/replace_steady_timer.hpp$<ANGLE-R>>>")

  get_directory_property(targets DIRECTORY "${directory}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    foreach(property PRECOMPILE_HEADERS INTERFACE_PRECOMPILE_HEADERS)
      get_target_property(headers ${target} ${property})
      if(headers)
        set_property(TARGET ${target} PROPERTY ${property} "${header}" ${headers})
      endif()
    endforeach()
  endforeach()

  get_directory_property(subdirectories DIRECTORY "${directory}" SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    tickwheel_precompile_replacement("${subdirectory}")
  endforeach()
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}"
  CALL tickwheel_precompile_replacement "${CMAKE_SOURCE_DIR}")
