#!/bin/sh
# Configures a build folder, unless that is done and there are no new flags.
# Usage: configure.sh FOLDER [CMAKE_FLAG...]
set -eu

folder=$1
shift
# CMake writes this file only when it has succeeded.
if [ -f "$folder/compile_commands.json" ] && [ $# -eq 0 ]; then exit 0; fi

# Where the default compiler is too old, as on Ubuntu 22.04, g++-12 is installed beside it.
if [ -z "${CXX:-}" ] && command -v g++-12 >/dev/null; then
  version=$(c++ -dumpversion 2>/dev/null || echo 0)
  if [ "${version%%.*}" -lt 12 ]; then export CXX=g++-12; fi
fi
if command -v ninja >/dev/null; then export CMAKE_GENERATOR="${CMAKE_GENERATOR:-Ninja}"; fi

exec cmake -S "$(dirname "$0")/.." -B "$folder" "$@"
