#!/bin/sh
# Installs the Debian, Ubuntu or Homebrew packages that are missing, and says which.
# Usage: install-packages.sh [build | test | lint | fuzz | arm64]
# Each includes "build", and "lint" includes "test".
# With LANEWISE_SKIP_INSTALL set, it does nothing.
set -eu

purpose=${1:-build}
# The cpu device takes any of these. The first that the release has is installed.
llvm_versions="19 18 20 17 16 15 21 22"
# Version 22 skips the system's headers, which take most of 19's time.
tidy_versions="22 19"

say() { echo "lanewise: $*" >&2; }
has_command() { command -v "$1" >/dev/null; }
is_installed() { dpkg-query -W -f '${Status}\n' "$1" 2>/dev/null | grep -q 'ok installed'; }
is_offered() { LC_ALL=C apt-cache policy "^$1\$" 2>/dev/null | grep -q 'Candidate: [0-9]'; }

has_compiler() {
  if [ -n "${CXX:-}" ] || has_command g++-12; then return 0; fi
  version=$(c++ -dumpversion 2>/dev/null) && [ "${version%%.*}" -ge 12 ]
}

has_llvm() {
  for version in $llvm_versions; do
    if is_installed "libllvm$version"; then return 0; fi
  done
  return 1
}

has_python_headers() {
  folder=$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null) &&
    [ -f "$folder/Python.h" ]
}

# Whether the command NAME-VERSION exists. Usage: has_version NAME VERSIONS
has_version() {
  for version in $2; do
    if has_command "$1-$version"; then return 0; fi
  done
  return 1
}

# Prints the first package that the release has. Usage: first_offered PREFIX VERSIONS
first_offered() {
  for version in $2; do
    if is_offered "$1$version"; then echo "$1$version" && return; fi
  done
  return 1
}

# Prints what is missing. "g++", "clang", "clang-tidy" and "libllvm" still lack their version.
missing_packages() {
  has_compiler || echo g++
  has_llvm || echo libllvm
  has_command make || echo make
  has_command cmake || echo cmake
  has_command ninja || echo ninja-build
  for package in libfmt-dev nlohmann-json3-dev libcli11-dev libpcre2-dev libutf8proc-dev \
    libgtest-dev libgmock-dev; do
    is_installed $package || echo $package
  done
  # Its versions conflict, and any will do.
  is_installed libboost-dev || is_installed 'libboost1.??-dev' || echo libboost-dev
  if [ "$purpose" = fuzz ]; then
    has_command clang++-19 || echo clang-19
    is_installed libclang-rt-19-dev || echo libclang-rt-19-dev
    has_command llvm-symbolizer-19 || echo llvm-19
  fi
  if [ "$purpose" = arm64 ]; then
    has_command aarch64-linux-gnu-g++ || echo g++-aarch64-linux-gnu
    has_command qemu-aarch64 || echo qemu-user
  fi
  if [ "$purpose" != test ] && [ "$purpose" != lint ]; then return; fi
  has_version clang "$llvm_versions" || echo clang # Metal's stand-in compiles kernels with it.
  python3 -c 'import ensurepip, venv' 2>/dev/null || echo python3-venv
  has_python_headers || echo python3-dev
  has_command git || echo git
  has_command pkg-config || echo pkg-config
  # The chat page's tests drive a browser. Ubuntu packages none, and skips them.
  if ! has_command chromedriver && grep -q '^ID=debian' /etc/os-release; then
    echo chromium-driver
  fi
  if [ "$purpose" = test ]; then return; fi
  has_version clang-tidy "$tidy_versions" || echo clang-tidy
  for tool in clang-format-19 shellcheck; do
    has_command $tool || echo $tool
  done
}

# Prints the name under which this release has a package, or fails if it has none.
release_name() {
  case $1 in
    g++)
      version=$(LC_ALL=C apt-cache policy '^g\+\+$' | sed -n 's/.*Candidate: [0-9]*:\([0-9]*\).*/\1/p')
      if [ "${version:-0}" -ge 12 ]; then echo g++; else is_offered 'g\+\+-12' && echo g++-12; fi
      ;;
    libllvm) first_offered libllvm "$llvm_versions" ;;
    clang) first_offered clang- "$llvm_versions" ;;
    clang-tidy) first_offered clang-tidy- "$tidy_versions" ;;
    *) is_offered "$(echo "$1" | sed 's/+/\\+/g')" && echo "$1" ;;
  esac
}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Without packages the build may still work, because CMake fetches the libraries that it lacks.
go_on_if_possible() {
  if has_compiler && has_command cmake; then exit 0; fi
  say "the build cannot start without CMake and a C++20 compiler"
  exit 1
}

install_with_homebrew() {
  formulae="cmake ninja fmt nlohmann-json cli11 pcre2 utf8proc boost googletest llvm@19"
  # The system's own Python is too old.
  if [ "$purpose" != build ]; then formulae="$formulae python3 pkgconf"; fi
  set --
  for formula in $formulae; do
    brew list --formula "$formula" >/dev/null 2>&1 || set -- "$@" "$formula"
  done
  if [ $# -eq 0 ]; then return; fi
  say "installing what is missing with Homebrew: $*"
  brew install "$@"
}

case $purpose in
  build | test | lint | fuzz | arm64) ;;
  *) say "'$purpose' is not one of build, test, lint, fuzz and arm64" && exit 2 ;;
esac
if [ -n "${LANEWISE_SKIP_INSTALL:-}" ]; then exit 0; fi

if ! has_command apt-get || ! has_command dpkg-query; then
  if has_command brew && { [ "$purpose" = build ] || [ "$purpose" = test ]; }; then
    install_with_homebrew
    exit 0
  fi
  say "packages are installed for you only on Debian and Ubuntu, and those for building and testing"
  say "with Homebrew (https://brew.sh). Here, install g++ 12 or newer (or clang), CMake 3.22, LLVM 15"
  say "or newer as a shared library, and for the tests Python 3.10. Set LANEWISE_SKIP_INSTALL=1 to"
  say "silence this."
  go_on_if_possible
fi

missing=$(missing_packages | paste -s -d ' ')
if [ -z "$missing" ]; then exit 0; fi

say "installing what is missing with apt-get: $missing"
if [ "$(id -u)" -ne 0 ] && ! { has_command sudo && sudo true; }; then
  say "that takes root or sudo. Have an administrator run: $0 $purpose"
  go_on_if_possible
fi

# One broken third-party source fails the update, though the release's own lists are fine.
as_root apt-get update -qq || say "apt-get update failed; trying with the lists at hand"
set --
for package in $missing; do
  if ! name=$(release_name "$package"); then
    if [ "$package" = chromium-driver ]; then continue; fi
    say "apt-get offers no suitable $package. Lanewise needs Debian 12, Ubuntu 22.04 or newer"
    say "(24.04 for linting and fuzzing), and a working 'apt-get update'."
    exit 1
  fi
  set -- "$@" "$name"
done
as_root env DEBIAN_FRONTEND=noninteractive \
  apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 "$@"
say "installed $*"
