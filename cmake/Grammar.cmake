# xgrammar, for structured output. Its objects become part of the library, so whoever links that
# needs nothing more. Its own CMakeLists.txt is not used, since it forces -Werror, -O3 and LTO.

include(CMakeDependentOption)
cmake_dependent_option(LANEWISE_GRAMMAR "Build structured output, which fetches xgrammar"
  ${PROJECT_IS_TOP_LEVEL} LANEWISE_TEXT OFF)
if(NOT LANEWISE_GRAMMAR)
  return()
endif()

if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)  # Unpacked files get the time of unpacking.
endif()
set(xgrammar_folder 3a/2f/5bf8e8fa6619cff534932f79b0abc81a417d354bc5093252c1a6081d0a93)
FetchContent_Declare(xgrammar
  URL https://files.pythonhosted.org/packages/${xgrammar_folder}/xgrammar-0.2.9.tar.gz
  URL_HASH SHA256=87b466bca2475e29bb0323abc62c6c33cbcbcff47e5fb800a3e2099ac9620b90
  SOURCE_SUBDIR include)  # A folder without a CMakeLists.txt.
FetchContent_MakeAvailable(xgrammar)

set(home ${xgrammar_SOURCE_DIR})
file(GLOB xgrammar_sources ${home}/cpp/*.cc ${home}/cpp/support/*.cc ${home}/cpp/converter_ext/*.cc)

# In one pass, xgrammar merges a final state both with a sibling that goes on and with all other
# final states, so that a?|a{0,2} matches any number. The second merge must wait for the next pass.
set(fixed_fsm ${PROJECT_BINARY_DIR}/generated/xgrammar/fsm.cc)
set(leaf_test "if (outgoing_count == 0) {")
file(READ ${home}/cpp/fsm.cc code)
string(REPLACE "${leaf_test}" "${leaf_test} if (union_find_set.Count(i)) continue;" code "${code}")
file(WRITE ${fixed_fsm}.new "${code}")
file(COPY_FILE ${fixed_fsm}.new ${fixed_fsm} ONLY_IF_DIFFERENT)

list(REMOVE_ITEM xgrammar_sources ${home}/cpp/fsm.cc ${home}/cpp/earley_parser.cc)
list(APPEND xgrammar_sources ${fixed_fsm})
add_library(lanewise_xgrammar OBJECT ${xgrammar_sources} src/grammar/watched_parser.cc)
target_compile_features(lanewise_xgrammar PRIVATE cxx_std_17)
set(folders ${home}/cpp ${home}/include ${home}/3rdparty/dlpack/include ${home}/3rdparty/picojson)
target_include_directories(lanewise_xgrammar PRIVATE ${folders})
list(TRANSFORM folders PREPEND -isystem OUTPUT_VARIABLE xgrammar_include_flags)
# src/grammar/backend.cpp takes its messages, which would otherwise go to stderr.
target_compile_definitions(lanewise_xgrammar PRIVATE XGRAMMAR_LOG_CUSTOMIZE=1)
target_compile_options(lanewise_xgrammar PRIVATE -w $<$<NOT:$<CONFIG:Debug>>:-O2>
  $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>)
set_target_properties(lanewise_xgrammar PROPERTIES CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

# Two translation units of about the same size. One private name keeps the converters apart.
foreach(source ${xgrammar_sources})
  cmake_path(GET source FILENAME name)
  if(name MATCHES "^(json_schema|lark|regex|structural_tag|grammar_p|fsm)")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP readers)
  else()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP matchers)
  endif()
endforeach()
set_source_files_properties(src/grammar/watched_parser.cc PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)

# Whoever gets the library gets xgrammar and the two headers that it bundles, and so their licenses.
file(READ ${home}/3rdparty/picojson/picojson.h notices LIMIT 4096)
string(FIND "${notices}" "*/" end)
string(SUBSTRING "${notices}" 0 ${end} notices)
set(notices "picojson\n\n${notices}")
foreach(name NOTICE LICENSE 3rdparty/dlpack/LICENSE)
  file(READ ${home}/${name} text)
  string(APPEND notices "\n\nxgrammar: ${name}\n\n${text}")
endforeach()
set(notices_file ${PROJECT_BINARY_DIR}/generated/THIRD_PARTY_LICENSES)
file(WRITE ${notices_file} "${notices}")
if(SKBUILD)
  install(FILES ${notices_file} DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
elseif(LANEWISE_INSTALL)
  install(FILES ${notices_file} TYPE DOC)
endif()
