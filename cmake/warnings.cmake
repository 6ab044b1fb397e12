# Strict warnings for one of the project's own targets; errors where CI=true.
function(tickwheel_warnings target)
  if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wold-style-cast
      -Woverloaded-virtual -Wcast-qual -Wimplicit-fallthrough)
    if(PROJECT_IS_TOP_LEVEL AND "$ENV{CI}" STREQUAL "true")
      target_compile_options(${target} PRIVATE -Werror)
    endif()
  endif()
endfunction()
