# The package `lanewise`, which is importable from python/ in the build folder.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT nanobind_ROOT)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_package(nanobind 3.1 CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/lanewise)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(lanewise_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN lanewise ${sources})
lanewise_configure(lanewise_python)
target_include_directories(lanewise_python PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lanewise_python PRIVATE lanewise_internal)
set_target_properties(lanewise_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY $<1:${package}>)
if(NOT APPLE)
  # Another module may hold another version of the library.
  target_link_options(lanewise_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  lanewise/*.py lanewise/_jit/*.py lanewise/*.pyi lanewise/py.typed)
file(MAKE_DIRECTORY ${package}/_jit)
foreach(file ${files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()

add_custom_command(OUTPUT ${package}/_ops.py
  COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/write_ops.py ${package}
  DEPENDS lanewise_python write_ops.py lanewise/_schemas.py)
nanobind_add_stub(lanewise_python_stub MODULE lanewise.dsl OUTPUT ${package}/dsl.pyi
  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} DEPENDS lanewise_python ${package}/_ops.py)
nanobind_add_stub(lanewise_tiles_stub MODULE lanewise.tiles OUTPUT ${package}/tiles.pyi
  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} DEPENDS lanewise_python ${package}/_ops.py)
add_dependencies(lanewise_python_stub lanewise_tiles_stub)

if(SKBUILD)
  install(TARGETS lanewise_python LIBRARY DESTINATION lanewise)
  install(FILES ${package}/_ops.py ${package}/dsl.pyi ${package}/tiles.pyi DESTINATION lanewise)
  install(TARGETS lanewise_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
