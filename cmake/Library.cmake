# The library. `lanewise` is static, or shared with BUILD_SHARED_LIBS. `lanewise_internal` is always
# static, for the command, the tests and the Python module, which use private headers too.

include(${CMAKE_CURRENT_LIST_DIR}/Grammar.cmake)

lanewise_sources(library_sources base ir dsl tile tiles codegen runtime autotune backends formats
  text grammar models engine schema c_api)
add_library(lanewise_objects OBJECT ${library_sources} ${op_sources})
lanewise_configure(lanewise_objects)
lanewise_precompile_headers(lanewise_objects)
target_include_directories(lanewise_objects PRIVATE ${lanewise_include_folders})
target_link_libraries(lanewise_objects PRIVATE nlohmann_json::nlohmann_json Threads::Threads
  ${lanewise_text_libraries})
set_source_files_properties(src/text/unicode/forms.cpp src/text/unicode/pattern.cpp PROPERTIES
  COMPILE_DEFINITIONS LANEWISE_TEXT=$<BOOL:${LANEWISE_TEXT}> SKIP_PRECOMPILE_HEADERS ON)
set(library_objects $<TARGET_OBJECTS:lanewise_objects>)
if(LANEWISE_GRAMMAR)
  list(APPEND library_objects $<TARGET_OBJECTS:lanewise_xgrammar>)
  set_source_files_properties(src/grammar/backend.cpp PROPERTIES
    COMPILE_DEFINITIONS "LANEWISE_GRAMMAR;XGRAMMAR_LOG_CUSTOMIZE=1" SKIP_PRECOMPILE_HEADERS ON
    COMPILE_OPTIONS "${xgrammar_include_flags}")
endif()
# g++ warns that TSan ignores a fence. This one only drains the streaming stores of kernels.
set_source_files_properties(src/base/thread_pool.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)

# The arguments after the name go to add_library.
function(lanewise_link_objects target)
  add_library(${target} ${ARGN} ${library_objects})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${lanewise_include_folders}>")
  target_link_libraries(${target} PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS}
    ${lanewise_text_libraries})
endfunction()

lanewise_link_objects(lanewise)
add_library(lanewise::lanewise ALIAS lanewise)

if(NOT BUILD_SHARED_LIBS)
  add_library(lanewise_internal ALIAS lanewise)
  return()
endif()

lanewise_link_objects(lanewise_internal STATIC EXCLUDE_FROM_ALL)
# The C++ classes may change their layout with each minor version.
set_target_properties(lanewise PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(NOT APPLE)
  set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
  target_link_options(lanewise PRIVATE LINKER:--version-script=${exports})
  set_target_properties(lanewise PROPERTIES LINK_DEPENDS ${exports})
endif()
