# How the project's own targets are compiled. None of this reaches a project that uses Lanewise.

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "Lanewise needs g++ 12 or newer, but ${CMAKE_CXX_COMPILER} is version "
    "${CMAKE_CXX_COMPILER_VERSION}. Name another compiler in CXX, and use an empty build folder.")
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The static library, and a fetched fmt, may end up in a shared one.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo or Debug" FORCE)
  endif()
  # Kernels are compiled at run time, so -O3 would only lengthen the build.
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

  find_program(LANEWISE_CCACHE ccache)
  if(LANEWISE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
    # Without these two, ccache keeps nothing that uses a precompiled header.
    set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_SLOPPINESS=pch_defines,time_macros ${LANEWISE_CCACHE})
  endif()
endif()

function(lanewise_enable_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
    $<$<BOOL:${LANEWISE_WARNINGS_AS_ERRORS}>:-Werror>)
  if(LANEWISE_UNITY_BUILD)
    # A source is then an included file, and sees the private names of its neighbours.
    target_compile_options(${target} PRIVATE
      $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage -Wshadow=local>)
  else()
    target_compile_options(${target} PRIVATE -Wshadow)
  endif()
  # g++ 12 reports an overlap in every `"literal" + std::string`.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
endfunction()

# For a target that may include the private headers in src/.
function(lanewise_configure target)
  lanewise_enable_warnings(${target})
  lanewise_unite_folders(${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE LANEWISE_VERSION="${PROJECT_VERSION}")
  # Constant folding and the references must round as written, so the host may not contract.
  target_compile_options(${target} PRIVATE -ffp-contract=off)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  # Only the public headers give their namespace a visibility.
  set_target_properties(${target} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(LANEWISE_FAST_BUILD)
    target_compile_options(${target} PRIVATE
      # g++ need not collect its garbage below 512 MiB.
      $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>
      # ccache needs these to work with precompiled headers.
      $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>
      "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  endif()
endfunction()

# Precompiles the usual standard headers, and any others that are given. The project's own stay out,
# so that a change to one rebuilds only the files that include it.
function(lanewise_precompile_headers target)
  if(NOT LANEWISE_FAST_BUILD)
    return()
  endif()
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <atomic> <bit> <charconv> <chrono> <cmath> <cstdint> <cstring> <filesystem>
    <functional> <map> <memory> <mutex> <numeric> <optional> <set> <span> <string> <string_view>
    <unordered_map> <vector> <fmt/format.h> ${ARGN})
endfunction()

# With LANEWISE_UNITY_BUILD, compiles the sources of each folder as one file. They share most of their
# headers and templates, so that halves the work.
function(lanewise_unite_folders target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${LANEWISE_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# For code that takes long to optimise and gains nothing by it, as that on CLI11 or GoogleTest does.
function(lanewise_favor_compile_time target)
  target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
endfunction()

# Sets `variable` to the sources in the given folders of src/.
function(lanewise_sources variable)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# A static library on top of `lanewise` that is not installed.
function(lanewise_add_internal_library target)
  add_library(${target} STATIC ${ARGN})
  lanewise_configure(${target})
  lanewise_precompile_headers(${target})
  target_link_libraries(${target} PUBLIC
    lanewise_internal nlohmann_json::nlohmann_json Threads::Threads)
endfunction()
