if(NOT TARGET Boost::unit_test_framework)
  find_package(Boost CONFIG REQUIRED COMPONENTS unit_test_framework)
endif()

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC tickwheel::tickwheel Boost::unit_test_framework)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
tickwheel_warnings(test_main)

# add_suites(GROUP FOLDER/NAME... [LIBRARIES ...] [SOURCES ...]) builds and runs those .cpp files.
#
# Each is a program of its own, test_NAME. But most of the compiler's time goes on Asio, once for
# each file, so under CMAKE_UNITY_BUILD a group is one translation unit and one program, test_GROUP.
#
# A suite that includes Beast or an example is left out on standalone Asio, and one that reads
# spdlog's output is left out without spdlog.
function(add_suites group)
  cmake_parse_arguments(PARSE_ARGV 1 with "" "" "LIBRARIES;SOURCES")
  foreach(path ${with_UNPARSED_ARGUMENTS})
    cmake_path(GET path FILENAME name)
    if(TICKWHEEL_STANDALONE_ASIO)
      file(STRINGS ${path}.cpp boost_only REGEX "^#include .*(boost/(asio|beast)|/tcp_stream|examples/)")
      if(boost_only)
        message(STATUS "The suite ${name} needs Boost.Asio, and is left out")
        continue()
      endif()
    endif()
    if(NOT TICKWHEEL_WITH_SPDLOG)
      file(STRINGS ${path}.cpp logs REGEX "^#include .*log_capture")
      if(logs)
        message(STATUS "The suite ${name} needs spdlog, and is left out")
        continue()
      endif()
    endif()
    set(program test_${name})
    if(CMAKE_UNITY_BUILD)
      set(program test_${group})
    endif()
    if(NOT TARGET ${program})
      add_executable(${program} ${with_SOURCES})
      set_target_properties(${program} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
      target_link_libraries(${program} PRIVATE test_main ${with_LIBRARIES})
      tickwheel_warnings(${program})
      # Joined, a suite is no longer the main file, and GCC takes its anonymous namespace amiss.
      target_compile_options(${program} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    endif()
    target_sources(${program} PRIVATE ${path}.cpp)
    add_test(NAME ${name} COMMAND ${program} --run_test=${name}_tests)
    set_tests_properties(${name} PROPERTIES LABELS ${group})
  endforeach()
endfunction()

add_suites(timers
  wheel/wheel support/block_pool support/clamped_duration core/wheel_stats report/on_warning core/parts
  asio/wheel_timer asio/steady_timer_parity asio/delivery asio/backlogs asio/differential asio/wall_timer asio/describe_pending asio/idle_timer asio/time_budget ticker/wheel_ticker ticker/wall_schedules
  reaper/idle_reaper reaper/idle_history map/expiring_map map/map_members map/map_delivery queue/delay_queue
  system/busy_loop system/stop_between_callbacks)
# TSan runs this group and `reactors`. A suite in which threads run side by side belongs in one of them.
add_suites(threaded
  core/crowds asio/run_queue lag/lag_monitor core/background
  asio/time_hold asio/virtual_clock asio/wheel_timer_service scheduler/task_scheduler scheduler/coroutine_tasks
  scheduler/many_producers
  limit/limit_threads limit/abandon_on_cancel timeout/across_contexts map/map_threads stream/stream_threads stream/stream_handoff system/threads system/stress)
add_suites(limits
  limit/repeats limit/executors timeout/timeout stream/timed_stream stream/tcp_stream
  stream/stream_handlers stream/min_rate stream/peer_progress stream/peer_rates)
add_suites(retries
  retry/backoff retry/async_retry retry/async_hedge retry/gateway recipes/recipes
  recipes/shared_connection system/random_program)
add_suites(limit_reports
  timeout/who_timed_out timeout/limit_arguments limit/outlived_context retry/policy_options
  retry/temporaries)
add_suites(reactors reactor/real_delivery reactor/real_limits)
add_suites(allocation system/allocation map/map_allocation SOURCES support/counting_heap.cpp)
add_suites(replace replace/replace_steady_timer replace/timer_source replace/replaced_in_beast
  LIBRARIES tickwheel::replace_steady_timer)

# add_program(FOLDER/NAME) builds and runs a test that has a `main` of its own. It is a group by itself.
function(add_program path)
  cmake_path(GET path FILENAME name)
  add_executable(test_${name} ${path}.cpp)
  target_link_libraries(test_${name} PRIVATE tickwheel::tickwheel)
  tickwheel_warnings(test_${name})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES LABELS ${name})
endfunction()

add_program(package/every_tool)
add_program(core/single_threaded)
if(TICKWHEEL_WITH_SPDLOG)
  add_program(system/static_lifetime)
endif()

add_subdirectory(callbacks)

# These need compiled libraries, which a build for another platform does not have.
if(NOT CMAKE_CROSSCOMPILING)
  find_package(Boost CONFIG REQUIRED COMPONENTS context)
  find_package(OpenSSL REQUIRED)
  add_suites(layered asio/tokens stream/timed_stream_layers stream/keep_alive system/per_core_server
    LIBRARIES Boost::context OpenSSL::SSL)
  if(Boost_VERSION VERSION_GREATER_EQUAL 1.87 AND NOT TICKWHEEL_STANDALONE_ASIO)
    find_package(Boost CONFIG REQUIRED COMPONENTS charconv)
    add_suites(clients replace/database_clients
      LIBRARIES tickwheel::replace_steady_timer Boost::charconv OpenSSL::SSL)
  endif()
endif()

# The random programs under libFuzzer; see the fuzz preset.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzz EXCLUDE_FROM_ALL model/fuzz.cpp)
  target_link_libraries(fuzz PRIVATE tickwheel::tickwheel Boost::unit_test_framework)
  target_include_directories(fuzz PRIVATE .)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  tickwheel_warnings(fuzz)
endif()

if(TICKWHEEL_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
