# Cross-builds for Apple silicon with zig, which carries macOS's C headers and libc++.
# LANEWISE_ZIG is the command that runs it.

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES LANEWISE_ZIG)

set(CMAKE_CXX_COMPILER ${LANEWISE_ZIG} c++ -target aarch64-macos.14.0)
# Unless told otherwise, zig adds debug information and checks for undefined behaviour.
set(CMAKE_CXX_FLAGS_INIT "-g0 -fno-sanitize=undefined")
set(CMAKE_USER_MAKE_RULES_OVERRIDE_CXX ${CMAKE_CURRENT_LIST_DIR}/zig-rules.cmake)
set(CMAKE_INSTALL_NAME_TOOL false)  # CMake asks for it, but only shared libraries need it.

set(LANEWISE_BORROW_HEADERS ON)
