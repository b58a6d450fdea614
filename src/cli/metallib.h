#pragma once

#include <map>
#include <optional>
#include <string>

namespace lanewise::cli {

/// The command that compiles and links Metal sources, which are to follow it.
inline constexpr const char* metal_compiler =
    "xcrun -sdk macosx metal -std=metal3.1 -mmacosx-version-min=14.0 -fno-fast-math";

/// The bytes of one library with all the sources, which are given by file name. Nothing where
/// Apple's compiler is not installed. Throws `compile_failed` with its messages.
std::optional<std::string> make_metallib(const std::map<std::string, std::string>& sources);

}  // namespace lanewise::cli
