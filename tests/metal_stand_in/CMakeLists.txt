# A library that plays Metal on Linux. Its soname is the path of Apple's framework, so once it is
# loaded, the product's own dlopen of that path finds it.

find_program(LANEWISE_MSL_CLANG
  NAMES clang-19 clang-18 clang-20 clang-17 clang-16 clang-15 clang-21 clang-22 clang)
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CROSSCOMPILING OR NOT LANEWISE_MSL_CLANG)
  return()
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  return()  # The fibers need __builtin_setjmp.
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(metal_stand_in MODULE ${sources})
lanewise_enable_warnings(metal_stand_in)
lanewise_unite_folders(metal_stand_in)
target_compile_features(metal_stand_in PRIVATE cxx_std_20)
target_include_directories(metal_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(metal_stand_in PRIVATE
  LANEWISE_MSL_CLANG="${LANEWISE_MSL_CLANG}"
  LANEWISE_MSL_HEADERS="${CMAKE_CURRENT_SOURCE_DIR}/include"
  LANEWISE_MSL_CACHE="${kernel_cache}/metal-stand-in")
# A sanitizer would lose track of the stack at each switch between fibers.
target_compile_options(metal_stand_in PRIVATE -fno-sanitize=all)
target_link_options(metal_stand_in PRIVATE
  LINKER:-soname,/System/Library/Frameworks/Metal.framework/Metal)
target_link_libraries(metal_stand_in PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(metal_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
