# The HTTP server, which only the command links. It needs Boost's headers.

if(LANEWISE_BORROW_HEADERS)
  lanewise_borrow(Boost::headers boost/version.hpp)
  set(LANEWISE_BOOST_INCLUDE_DIR ${PROJECT_BINARY_DIR}/borrowed)
endif()
find_path(LANEWISE_BOOST_INCLUDE_DIR boost/beast/http/parser.hpp)
if(NOT LANEWISE_BOOST_INCLUDE_DIR)
  message(STATUS "Boost is not installed: fetching 1.86. -DLANEWISE_SERVER=OFF does without it, "
    "and without `lanewise serve`")
  FetchContent_Declare(boost
    URL https://archives.boost.io/release/1.86.0/source/boost_1_86_0.tar.bz2
    URL_HASH SHA256=1bed88e40401b2cb7a1f76d4bab499e352fa4d0c5f31c0dbae64e24d34d7513b
    SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(boost)
  set(LANEWISE_BOOST_INCLUDE_DIR ${boost_SOURCE_DIR})
endif()

# Each file of the chat page becomes a string literal.
file(GLOB page_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/server/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(entries "")
foreach(path ${page_files})
  cmake_path(GET path FILENAME name)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "{\"${name}\", \"${bytes}\"sv},\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/server/page_files.inc CONTENT "@entries@" @ONLY)

lanewise_sources(server_sources server)
lanewise_add_internal_library(lanewise_server ${server_sources})
target_include_directories(lanewise_server SYSTEM PRIVATE
  ${LANEWISE_BOOST_INCLUDE_DIR} ${generated}/server)
# Without the second, Boost 1.74 uses std::result_of, which libc++ has removed.
target_compile_definitions(lanewise_server
  INTERFACE LANEWISE_SERVER PRIVATE BOOST_ASIO_HAS_STD_INVOKE_RESULT)
lanewise_favor_compile_time(lanewise_server)
