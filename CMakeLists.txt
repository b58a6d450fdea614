cmake_minimum_required(VERSION 3.22)
project(lanewise VERSION 0.1.0 LANGUAGES CXX)

option(LANEWISE_BUILD_COMMAND "Build the lanewise command" ${PROJECT_IS_TOP_LEVEL})
option(LANEWISE_BUILD_TESTS "Build the tests, the examples and the command" ${PROJECT_IS_TOP_LEVEL})
option(LANEWISE_BUILD_PYTHON "Build the Python package, which needs nanobind" OFF)
option(LANEWISE_BUILD_FUZZER "Build the fuzzer, which needs clang" OFF)
option(LANEWISE_TEXT "Build the tokenizer, which needs PCRE2 and utf8proc" ON)
option(LANEWISE_FAST_BUILD "Precompile headers, and compile the command as one file"
  ${PROJECT_IS_TOP_LEVEL})
option(LANEWISE_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(LANEWISE_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

if(LANEWISE_BUILD_COMMAND OR LANEWISE_BUILD_TESTS)
  lanewise_sources(suite_sources suite)
  lanewise_add_internal_library(lanewise_suite ${suite_sources})

  lanewise_sources(command_sources cli)
  add_executable(lanewise_command ${command_sources})
  # Most of the time goes to CLI11, which as one file is compiled only once.
  set_target_properties(lanewise_command PROPERTIES
    OUTPUT_NAME lanewise UNITY_BUILD ${LANEWISE_FAST_BUILD} UNITY_BUILD_BATCH_SIZE 0)
  lanewise_configure(lanewise_command)
  lanewise_favor_compile_time(lanewise_command)
  target_link_libraries(lanewise_command PRIVATE lanewise_suite CLI11::CLI11)
endif()

if(LANEWISE_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(LANEWISE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(LANEWISE_BUILD_FUZZER)
  include(cmake/Fuzzer.cmake)
endif()

if(LANEWISE_INSTALL)
  include(cmake/Install.cmake)
endif()
