add_executable(test_example_command_line command_line.cpp)
target_link_libraries(test_example_command_line PRIVATE example_common)
target_compile_features(test_example_command_line PRIVATE cxx_std_20)
tickwheel_warnings(test_example_command_line)
add_test(NAME examples.command_line COMMAND test_example_command_line)
set_tests_properties(examples.command_line PROPERTIES LABELS examples)

foreach(name tutorials usage echo_servers http_server chat_server clients demo)
  add_test(NAME examples.${name}
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh $<TARGET_FILE_DIR:demo>)
  set_tests_properties(examples.${name} PROPERTIES LABELS examples TIMEOUT 120)
endforeach()

# TSan runs this one too.
add_test(NAME examples.per_core_server
  COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/per_core_server.sh $<TARGET_FILE_DIR:per_core_server>)
set_tests_properties(examples.per_core_server PROPERTIES LABELS "examples;threaded" TIMEOUT 120)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[^ ]*undefined")
  set_tests_properties(examples.echo_servers PROPERTIES ENVIRONMENT WITH_UBSAN=1)
endif()
