# A user's project. `run` copies it out of the checkout and builds it in each way.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

# As a project that brings its own Asio does.
if(OWN_ASIO)
  add_library(own_asio INTERFACE)
  target_include_directories(own_asio SYSTEM INTERFACE ${OWN_ASIO})
  add_library(asio::asio ALIAS own_asio)
endif()

if(FROM_GIT)
  include(FetchContent)
  FetchContent_Declare(tickwheel GIT_REPOSITORY ${FROM_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(tickwheel)
elseif(FROM_DIRECTORY)
  add_subdirectory(${FROM_DIRECTORY} tickwheel)
else()
  find_package(tickwheel 0.1 REQUIRED)
endif()
if(TICKWHEEL_BUILD_TESTS OR TICKWHEEL_BUILD_EXAMPLES OR TICKWHEEL_BUILD_BENCHMARKS)
  message(FATAL_ERROR "a subproject must build only the library")
endif()

add_executable(every_tool every_tool.cpp)
target_link_libraries(every_tool PRIVATE tickwheel::tickwheel)

add_executable(replaced replaced.cpp)
target_link_libraries(replaced PRIVATE tickwheel::replace_steady_timer)
