# Builds coroutines.cxx, and expects one error that names co_spawn for each line marked as refused.
execute_process(COMMAND ${CMAKE_COMMAND} --build ${BUILD_DIR} --target coroutine_callbacks
  OUTPUT_VARIABLE output ERROR_VARIABLE output)
file(READ ${CMAKE_CURRENT_LIST_DIR}/coroutines.cxx source)
string(REGEX MATCHALL "// refused" marks "${source}")
string(REGEX MATCHALL "error[^\n;]*asio::co_spawn" errors "${output}")
list(LENGTH marks expected)
list(LENGTH errors found)
if(NOT found EQUAL expected)
  message(FATAL_ERROR "${found} callbacks of ${expected} were refused:\n${output}")
endif()
