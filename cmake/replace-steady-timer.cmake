# Linking this target puts every asio::steady_timer of another on the wheel.
add_library(tickwheel_replace_steady_timer INTERFACE)
add_library(tickwheel::replace_steady_timer ALIAS tickwheel_replace_steady_timer)
target_link_libraries(tickwheel_replace_steady_timer INTERFACE tickwheel)
set_target_properties(tickwheel_replace_steady_timer PROPERTIES
  EXPORT_NAME replace_steady_timer
  # Whatever links it, directly or not, then has the property TICKWHEEL_REPLACED.
  COMPATIBLE_INTERFACE_BOOL TICKWHEEL_REPLACED
  INTERFACE_TICKWHEEL_REPLACED ON)

# With -Wp, GCC takes the header after a precompiled one, which has it already. A source that skips
# the precompiled header still gets it.
include(${CMAKE_CURRENT_LIST_DIR}/precompiled-headers.cmake)
set(precompiles
  "$<BOOL:$<TARGET_PROPERTY:PRECOMPILE_HEADERS>$<TARGET_PROPERTY:PRECOMPILE_HEADERS_REUSE_FROM>>")
set(last "$<AND:$<CXX_COMPILER_ID:GNU>,${precompiles}>")
set(force "$<IF:${last},-Wp$<COMMA>-include$<COMMA>,$<IF:$<BOOL:${MSVC}>,/FI,-include >>")
target_compile_options(tickwheel_replace_steady_timer INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:SHELL:${force}tickwheel/replace_steady_timer.hpp>")
