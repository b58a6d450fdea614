# bin/fuzzer, which needs clang. It compiles the readers for itself, with coverage counters, and
# leaves out the rest of the library.

lanewise_sources(fuzzer_sources base formats text models/arch server/openai)
file(GLOB fuzzer_checks CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/fuzz/*.cpp)
list(FILTER fuzzer_checks EXCLUDE REGEX "_test\\.cpp$")

add_executable(fuzzer ${fuzzer_sources} ${fuzzer_checks}
  src/models/settings.cpp src/models/folder_config.cpp src/models/gguf_config.cpp
  src/models/generation_config.cpp src/models/generation.cpp
  src/models/tokenizers/tokenizer_json.cpp src/models/tokenizers/json_stages.cpp
  src/runtime/host_array.cpp src/runtime/layout.cpp)
lanewise_configure(fuzzer)
target_compile_definitions(fuzzer PRIVATE LANEWISE_SERVER)
target_include_directories(fuzzer PRIVATE ${lanewise_include_folders} tests)
target_link_libraries(fuzzer PRIVATE nlohmann_json::nlohmann_json ${lanewise_text_libraries})
# Some of these files also have functions that need a device. The linker drops most of them. Those
# that load an architecture's weights stay in its registry, but are never called.
target_compile_options(fuzzer PRIVATE -fsanitize=fuzzer -ffunction-sections)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer -no-pie
  LINKER:--gc-sections,-z,start-stop-gc,--unresolved-symbols=ignore-all)
