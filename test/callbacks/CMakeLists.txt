# The source is not named .cpp, so that the tools which compile every such file pass it by.
add_library(coroutine_callbacks OBJECT EXCLUDE_FROM_ALL coroutines.cxx)
target_link_libraries(coroutine_callbacks PRIVATE tickwheel::tickwheel)
set_target_properties(coroutine_callbacks PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME coroutine_callbacks COMMAND ${CMAKE_COMMAND} -DBUILD_DIR=${CMAKE_BINARY_DIR}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
