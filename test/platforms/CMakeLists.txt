# The suites for another platform; see `run`. The system's compiled libraries are of no use there, so
# this parent project supplies Boost, Boost.Test and spdlog from their headers.
cmake_minimum_required(VERSION 3.22)
project(platform LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)

add_library(Boost::asio INTERFACE IMPORTED)
target_include_directories(Boost::asio INTERFACE ${HEADERS})
add_library(spdlog::spdlog INTERFACE IMPORTED)
target_link_libraries(spdlog::spdlog INTERFACE Boost::asio)

file(CONFIGURE OUTPUT boost_test.cpp CONTENT "#include <boost/test/included/unit_test.hpp>\n")
add_library(boost_test STATIC EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/boost_test.cpp)
target_compile_definitions(boost_test PUBLIC BOOST_TEST_NO_MAIN BOOST_TEST_ALTERNATIVE_INIT_API)
target_link_libraries(boost_test PUBLIC Boost::asio)
add_library(Boost::unit_test_framework ALIAS boost_test)

enable_testing()
add_subdirectory(../.. tickwheel)
