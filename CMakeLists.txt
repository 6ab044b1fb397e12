cmake_minimum_required(VERSION 3.22)
project(tickwheel VERSION 0.2.0 DESCRIPTION "Timing-wheel timeouts for Asio" LANGUAGES CXX)

include(CMakeDependentOption)
option(TICKWHEEL_STANDALONE_ASIO "Build for standalone Asio, in place of Boost.Asio" OFF)
option(TICKWHEEL_WITH_SPDLOG "Send warnings to spdlog, in place of standard error" ON)
option(TICKWHEEL_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
# These are written for Boost.Asio.
cmake_dependent_option(TICKWHEEL_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL}
  "NOT TICKWHEEL_STANDALONE_ASIO" OFF)
cmake_dependent_option(TICKWHEEL_BUILD_BENCHMARKS "Build the benchmarks" OFF
  "NOT TICKWHEEL_STANDALONE_ASIO" OFF)

include(GNUInstallDirs)
include(cmake/find-boost.cmake)
include(cmake/warnings.cmake)
find_package(Threads REQUIRED)
if(TICKWHEEL_WITH_SPDLOG AND NOT TARGET spdlog::spdlog)
  find_package(spdlog CONFIG REQUIRED)
endif()

add_library(tickwheel
  src/core/describe.cpp
  src/core/engine.cpp
  src/core/engine_alarms.cpp
  src/core/engine_items.cpp
  src/core/engine_tick.cpp
  src/core/engine_waits.cpp
  src/support/error.cpp
  src/lag/lag_probe.cpp
  src/report/lag_gauge.cpp
  src/report/log_warning.cpp
  src/report/origin_table.cpp
  src/core/schedule.cpp
  src/report/pending_report.cpp
  src/report/stats.cpp
  src/report/to_prometheus.cpp
  src/core/virtual_time.cpp
  src/core/wall_clock.cpp
  src/report/warnings.cpp
  src/queue/queue_entry.cpp
  src/queue/delay_order.cpp
  src/reaper/reaper.cpp
  src/reaper/watched.cpp
  src/retry/backoff.cpp
  src/retry/retry_budget.cpp
  src/retry/retry_plan.cpp
  src/scheduler/scheduler.cpp
  src/scheduler/task.cpp
  src/scheduler/task_buffers.cpp
  src/stream/rate_meter.cpp
  src/stream/send_queue.cpp
  src/stream/stream_limits.cpp
  src/stream/watch_feed.cpp
  src/support/block_pool.cpp
  src/support/build_settings.cpp
  src/support/located.cpp
  src/support/platform.cpp
  src/support/require.cpp
  src/support/slab_store.cpp
  src/support/spin_lock.cpp
  src/timeout/limit_origin.cpp
  src/wheel/occupancy.cpp
  src/wheel/wheel.cpp)
add_library(tickwheel::tickwheel ALIAS tickwheel)
target_compile_features(tickwheel PUBLIC cxx_std_20)
target_include_directories(tickwheel PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tickwheel PUBLIC ${tickwheel_boost_target} Threads::Threads)
if(TICKWHEEL_WITH_SPDLOG)
  target_link_libraries(tickwheel PUBLIC spdlog::spdlog)
else()
  target_compile_definitions(tickwheel PUBLIC TICKWHEEL_NO_SPDLOG)
endif()
set_target_properties(tickwheel PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  UNITY_BUILD_BATCH_SIZE 0
  CXX_VISIBILITY_PRESET default
  WINDOWS_EXPORT_ALL_SYMBOLS ON)
include(cmake/soname.cmake)
if(TICKWHEEL_STANDALONE_ASIO)
  include(cmake/find-asio.cmake)
  if(tickwheel_asio_error)
    message(FATAL_ERROR "${tickwheel_asio_error}")
  endif()
  target_compile_definitions(tickwheel PUBLIC TICKWHEEL_STANDALONE_ASIO)
  # The installed package finds Asio for itself.
  target_link_libraries(tickwheel PUBLIC $<BUILD_INTERFACE:${tickwheel_asio_target}>)
endif()
set(tickwheel_system_libraries "")
if(WIN32)
  set(tickwheel_system_libraries ws2_32 mswsock)
endif()
target_link_libraries(tickwheel PUBLIC ${tickwheel_system_libraries})
if(MINGW AND BUILD_SHARED_LIBS)
  # By itself, the linker does this only if no header has marked a symbol for export.
  target_link_options(tickwheel PRIVATE LINKER:--export-all-symbols)
endif()
# Lets the engine's functions be inlined into each other in position-independent code.
target_compile_options(tickwheel PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
tickwheel_warnings(tickwheel)

include(cmake/replace-steady-timer.cmake)
include(cmake/install.cmake)

if(TICKWHEEL_BUILD_TESTS)
  enable_testing()
endif()
if(TICKWHEEL_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(TICKWHEEL_BUILD_TESTS)
  add_subdirectory(test)
endif()
if(TICKWHEEL_BUILD_BENCHMARKS)
  add_subdirectory(test/bench)
endif()
