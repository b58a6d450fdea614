# The dependencies of a cross build that has no packages of its own: the host's headers, which suit
# any system, and the sources of GoogleTest that Debian's libgtest-dev brings.

set(LANEWISE_TEXT OFF)  # Its libraries are more than headers.

# Links to the headers from a folder of their own, because the host's C library lies beside them.
function(lanewise_borrow target header)
  find_path(folder ${header} PATHS /usr/include /usr/local/include NO_CACHE REQUIRED)
  cmake_path(GET header PARENT_PATH name)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/borrowed)
  file(CREATE_LINK ${folder}/${name} ${PROJECT_BINARY_DIR}/borrowed/${name} SYMBOLIC)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${PROJECT_BINARY_DIR}/borrowed)
endfunction()

lanewise_borrow(fmt::fmt fmt/format.h)
target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
lanewise_borrow(nlohmann_json::nlohmann_json nlohmann/json.hpp)
lanewise_borrow(CLI11::CLI11 CLI/CLI.hpp)

if(LANEWISE_BUILD_TESTS)
  foreach(part test mock)
    set(home /usr/src/googletest/google${part})
    add_library(g${part} STATIC EXCLUDE_FROM_ALL ${home}/src/g${part}-all.cc)
    add_library(GTest::g${part} ALIAS g${part})
    target_include_directories(g${part} SYSTEM PUBLIC ${home}/include PRIVATE ${home})
  endforeach()
  target_compile_features(gtest PUBLIC cxx_std_20)
  target_link_libraries(gmock PUBLIC gtest)
endif()
