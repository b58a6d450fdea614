# Each dependency comes from the system if that has a recent enough one, and else from a fixed tag.

include(FetchContent)

# A macro, because the variables that find_package sets must outlive the call.
macro(lanewise_require package oldest repository tag)
  find_package(${package} ${oldest} CONFIG QUIET)
  if(NOT ${package}_FOUND)
    message(STATUS "${package} ${oldest} or newer is not installed: fetching ${repository} ${tag}")
    FetchContent_Declare(${package}
      GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON)
    FetchContent_MakeAvailable(${package})
  endif()
endmacro()

find_package(Threads REQUIRED)

if(LANEWISE_BORROW_HEADERS)
  include(${CMAKE_CURRENT_LIST_DIR}/BorrowedHeaders.cmake)
  return()
endif()

set(FMT_INSTALL ${LANEWISE_INSTALL})  # Whoever links the installed library links fmt too.
set(FMT_SYSTEM_HEADERS ON)
lanewise_require(fmt 9 fmtlib/fmt 10.2.1)
set(JSON_SystemInclude ON)
lanewise_require(nlohmann_json 3.10 nlohmann/json v3.11.3)

# For a C library that comes without a CMake package. It adds to `lanewise_text_libraries`.
function(lanewise_require_for_text name header repository tag fetched_target)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    set(target lanewise_${name})
    add_library(${target} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
    set(installed ${${name}_LIBRARY})
  else()
    message(STATUS "${name} is not installed: fetching ${repository} ${tag}. "
      "-DLANEWISE_TEXT=OFF does without it, and without the tokenizer")
    set(BUILD_SHARED_LIBS OFF)
    set(PCRE2_BUILD_PCRE2GREP OFF CACHE BOOL "")
    set(PCRE2_BUILD_TESTS OFF CACHE BOOL "")
    set(PCRE2_STATIC_PIC ON CACHE BOOL "")
    FetchContent_Declare(${name}
      GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON)
    FetchContent_MakeAvailable(${name})
    set(target ${fetched_target})
    set(installed $<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/lib${name}.a)
  endif()
  set(lanewise_text_libraries ${lanewise_text_libraries}
    $<BUILD_INTERFACE:${target}> $<INSTALL_INTERFACE:${installed}> PARENT_SCOPE)
endfunction()

if(LANEWISE_TEXT)
  include(GNUInstallDirs)
  lanewise_require_for_text(pcre2-8 pcre2.h PCRE2Project/pcre2 pcre2-10.44 pcre2-8-static)
  lanewise_require_for_text(utf8proc utf8proc.h JuliaStrings/utf8proc v2.10.0 utf8proc)
endif()

if(LANEWISE_BUILD_COMMAND OR LANEWISE_BUILD_TESTS)
  lanewise_require(CLI11 2.1 CLIUtils/CLI11 v2.4.2)
endif()

if(LANEWISE_BUILD_TESTS)
  set(INSTALL_GTEST OFF)
  lanewise_require(GTest 1.11 google/googletest v1.14.0)
endif()
