# A user's project that has precompiled headers and the replaced timer.
cmake_minimum_required(VERSION 3.22)
project(precompiled LANGUAGES CXX)
find_package(tickwheel REQUIRED)

add_library(common INTERFACE)
target_link_libraries(common INTERFACE tickwheel::replace_steady_timer)
target_compile_options(common INTERFACE -Werror=invalid-pch)

add_executable(every_tool ../every_tool.cpp)
target_link_libraries(every_tool PRIVATE common)
target_precompile_headers(every_tool PRIVATE <utility> <boost/asio/steady_timer.hpp>)

file(CONFIGURE OUTPUT skipping.cpp CONTENT "static_assert(TICKWHEEL_REPLACES_STEADY_TIMER);\n")
set_source_files_properties(${PROJECT_BINARY_DIR}/skipping.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

add_executable(reusing ../replaced.cpp ${PROJECT_BINARY_DIR}/skipping.cpp)
target_link_libraries(reusing PRIVATE common)
target_precompile_headers(reusing REUSE_FROM every_tool)

set_source_files_properties(../every_tool.cpp ../replaced.cpp PROPERTIES COMPILE_OPTIONS -H)
