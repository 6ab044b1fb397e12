find_package(CLI11 2.1 CONFIG REQUIRED)

function(tickwheel_example_defaults target)
  target_link_libraries(${target} PRIVATE tickwheel::tickwheel ${ARGN})
  tickwheel_warnings(${target})
endfunction()

# tickwheel_example(NAME [LIBRARY...]) builds NAME.cpp.
function(tickwheel_example name)
  add_executable(${name} ${name}.cpp)
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  tickwheel_example_defaults(${name} ${ARGN})
endfunction()

add_library(example_common STATIC common/command_line.cpp common/console.cpp common/network.cpp)
target_include_directories(example_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
tickwheel_example_defaults(example_common CLI11::CLI11)

add_library(example_echo STATIC common/echo.cpp)
tickwheel_example_defaults(example_echo example_common)

# From tutorial to advanced.
tickwheel_example(callback_wait)
tickwheel_example(coroutine_wait)
tickwheel_example(minimal_server)
tickwheel_example(stream_limits)
tickwheel_example(scheduler_tour)
tickwheel_example(expiring_sessions)
tickwheel_example(online_users)
tickwheel_example(retries_in_virtual_time)
tickwheel_example(unreliable_backend)
tickwheel_example(deadline_client example_common)
tickwheel_example(reconnecting_client example_common)
tickwheel_example(echo_server example_echo example_common)
tickwheel_example(chat_server example_common)
tickwheel_example(http_server example_common)
tickwheel_example(websocket_keep_alive example_common)
tickwheel_example(gateway example_common)
tickwheel_example(demo example_echo example_common)
