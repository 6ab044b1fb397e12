find_package(benchmark CONFIG REQUIRED)

add_library(bench_support OBJECT support/harness.cpp support/heap.cpp support/workload.cpp)
target_include_directories(bench_support PUBLIC .)
target_compile_definitions(bench_support PRIVATE
  TICKWHEEL_BENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_link_libraries(bench_support PUBLIC tickwheel::tickwheel benchmark::benchmark)
tickwheel_warnings(bench_support)

function(tickwheel_benchmark name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE bench_support)
  tickwheel_warnings(${name})
endfunction()

function(tickwheel_peer name header library)
  find_path(${name}_include_dir ${header})
  find_library(${name}_library ${library})
  if(NOT ${name}_include_dir OR NOT ${name}_library)
    message(NOTICE "${name} is not installed; its benchmarks are skipped")
    return()
  endif()
  target_sources(bench_timers PRIVATE timers/${name}.cpp)
  target_include_directories(bench_timers SYSTEM PRIVATE ${${name}_include_dir})
  target_link_libraries(bench_timers PRIVATE ${${name}_library})
endfunction()

# A copy of the library that keeps no statistics, renamed so that both fit in one program.
get_target_property(sources tickwheel SOURCES)
list(REMOVE_ITEM sources src/report/stats.cpp src/report/to_prometheus.cpp)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(uncounted STATIC ${sources})
target_include_directories(uncounted PUBLIC uncounted ${PROJECT_SOURCE_DIR}/include .)
target_compile_definitions(uncounted PUBLIC tickwheel=tickwheel_uncounted
  $<TARGET_PROPERTY:tickwheel,INTERFACE_COMPILE_DEFINITIONS>)
target_compile_features(uncounted PUBLIC cxx_std_20)
target_compile_options(uncounted PRIVATE $<TARGET_PROPERTY:tickwheel,COMPILE_OPTIONS>)
target_link_libraries(uncounted PUBLIC $<TARGET_PROPERTY:tickwheel,LINK_LIBRARIES>)
set_target_properties(uncounted PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF)
add_library(uncounted_round OBJECT uncounted/round.cpp)
target_link_libraries(uncounted_round PRIVATE uncounted)
tickwheel_warnings(uncounted_round)

tickwheel_benchmark(bench_timers timers/asio_timers.cpp timers/floors.cpp timers/wheel_only.cpp)
target_link_libraries(bench_timers PRIVATE uncounted_round)
tickwheel_peer(libuv uv.h uv)
# Before libev, which exports an emulation of libevent under the same names.
tickwheel_peer(libevent event2/event.h event_core)
tickwheel_peer(libev ev.h ev)

tickwheel_benchmark(bench_service
  service/busy.cpp service/latency.cpp service/map.cpp service/pending.cpp service/reaper.cpp
  service/scheduler.cpp service/threads.cpp)
tickwheel_benchmark(bench_server server/sleepers.cpp server/strands.cpp)
tickwheel_benchmark(bench_echo echo/memory.cpp echo/sockets.cpp)
tickwheel_benchmark(bench_requests
  http/requests.cpp http/our_streams.cpp http/peer_streams.cpp http/replaced_stream.cpp)

add_executable(bench_http http/server.cpp)
target_include_directories(bench_http PRIVATE .)
target_link_libraries(bench_http PRIVATE tickwheel::tickwheel)
tickwheel_warnings(bench_http)
add_executable(bench_http_replaced http/server.cpp)
target_include_directories(bench_http_replaced PRIVATE .)
target_link_libraries(bench_http_replaced PRIVATE tickwheel::replace_steady_timer)
set_target_properties(bench_http_replaced PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
