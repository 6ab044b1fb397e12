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

tickwheel_benchmark(bench_timers timers/asio_timers.cpp timers/wheel_only.cpp)
tickwheel_peer(libuv uv.h uv)
# Before libev, which exports an emulation of libevent under the same names.
tickwheel_peer(libevent event2/event.h event_core)
tickwheel_peer(libev ev.h ev)

tickwheel_benchmark(bench_service
  service/latency.cpp service/reaper.cpp service/scheduler.cpp service/threads.cpp)
tickwheel_benchmark(bench_echo echo/memory.cpp echo/tcp.cpp)
