cmake_minimum_required(VERSION 3.22)
project(lanewise VERSION 0.1.0 LANGUAGES CXX)

option(LANEWISE_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(LANEWISE_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
include(cmake/Dependencies.cmake)

# Settings for the project's own targets, which do not reach its users.
function(lanewise_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  # Constant folding and the references must round as written, so the host may not contract.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    -ffp-contract=off $<$<BOOL:${LANEWISE_WARNINGS_AS_ERRORS}>:-Werror>)
  # g++ 12 reports an overlap in every `"literal" + std::string`.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  target_link_libraries(${target} PRIVATE fmt::fmt)
endfunction()

# Sets `variable` to the sources in the given folders of src/.
function(lanewise_sources variable)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

lanewise_sources(library_sources base ir dsl tile codegen runtime backends ops formats)
add_library(lanewise ${library_sources})
add_library(lanewise::lanewise ALIAS lanewise)
lanewise_configure(lanewise)
target_include_directories(lanewise PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(lanewise PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
