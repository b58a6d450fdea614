# Each folder here becomes the program bin/<folder>_test, but for support/, which they all link,
# and metal_stand_in/.

include(GoogleTest)

set(kernel_cache ${PROJECT_BINARY_DIR}/kernel-cache)
set(test_properties ENVIRONMENT LANEWISE_CACHE_DIR=${kernel_cache})

function(lanewise_configure_test target)
  lanewise_configure(${target})
  lanewise_favor_compile_time(${target})
  # They share a precompiled header, and CMake would give a library -fPIC but a program -fPIE.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE
    LANEWISE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    LANEWISE_BIN_DIR="$<TARGET_FILE_DIR:lanewise_command>")
  target_link_libraries(${target} PRIVATE lanewise_suite GTest::gmock GTest::gtest)
endfunction()

file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(lanewise_test_support STATIC ${support_sources})
lanewise_configure_test(lanewise_test_support)
lanewise_precompile_headers(lanewise_test_support <random> <gmock/gmock.h>)
set_source_files_properties(support/main.cpp PROPERTIES
  COMPILE_DEFINITIONS LANEWISE_TEST_CACHE_DIR="${kernel_cache}")

# All that CTest runs.
add_custom_target(test_programs)

add_subdirectory(metal_stand_in)
if(TARGET metal_stand_in)
  add_dependencies(lanewise_test_support metal_stand_in)
  set_source_files_properties(support/metal.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_DEFINITIONS LANEWISE_METAL_STAND_IN="$<TARGET_FILE:metal_stand_in>")
endif()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders support metal_stand_in CMakeLists.txt)
foreach(folder ${folders})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  if(NOT TARGET lanewise_server)
    list(FILTER sources EXCLUDE REGEX "/(request_reader|server_test)\\.cpp$")
  endif()
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE lanewise_test_support)
  if(folder MATCHES "fuzz|metal" AND TARGET lanewise_server)
    target_link_libraries(${folder}_test PRIVATE lanewise_server)
  endif()
  lanewise_configure_test(${folder}_test)
  if(LANEWISE_FAST_BUILD)
    target_precompile_headers(${folder}_test REUSE_FROM lanewise_test_support)
  endif()
  add_dependencies(test_programs ${folder}_test)
  set(discovery ${folder}_test TEST_PREFIX ${folder}. NO_PRETTY_VALUES
    DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES ${test_properties})
  gtest_discover_tests(${discovery} TEST_FILTER -Exhaustion.*)
  if(folder STREQUAL runtime)
    # These take all of a GPU's memory, so no other test may run beside them.
    gtest_discover_tests(${discovery} RUN_SERIAL ON TEST_FILTER Exhaustion.*)
  endif()
endforeach()

if(TARGET metal_stand_in)
  # Random kernels must agree bit for bit, which takes denormals.
  add_test(NAME metal.RandomKernelsAgree
    COMMAND differential_test --gtest_filter=TheDevice.*)
  set_tests_properties(metal.RandomKernelsAgree PROPERTIES
    FAIL_REGULAR_EXPRESSION SKIPPED ENVIRONMENT
    "LANEWISE_DEVICE=metal;LANEWISE_METAL_QUIRKS=keeps_denormals")
endif()

# An example sees only what a user sees, and its exit status says whether its result was right.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp)
foreach(source ${examples})
  cmake_path(GET source STEM name)
  add_executable(${name}_example ${source})
  lanewise_enable_warnings(${name}_example)
  target_link_libraries(${name}_example PRIVATE lanewise::lanewise)
  add_dependencies(test_programs ${name}_example)
  if(name MATCHES ^generate)  # It needs a model, which tests/cli gives it.
    continue()
  endif()
  add_test(NAME examples.${name} COMMAND ${name}_example)
  set_tests_properties(examples.${name} PROPERTIES ${test_properties})
endforeach()
