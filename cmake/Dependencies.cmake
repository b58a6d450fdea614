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

if(LANEWISE_BUILD_COMMAND OR LANEWISE_BUILD_TESTS)
  lanewise_require(CLI11 2.1 CLIUtils/CLI11 v2.4.2)
endif()

if(LANEWISE_BUILD_TESTS)
  set(INSTALL_GTEST OFF)
  lanewise_require(GTest 1.11 google/googletest v1.14.0)
endif()
