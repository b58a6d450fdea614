#pragma once

#include <string>
#include <string_view>

namespace lanewise {

inline constexpr size_t digest_length = 32;

/// The 128-bit FNV-1a hash in hexadecimal. It tells accidents apart, not forgeries.
std::string digest(std::string_view bytes);

}  // namespace lanewise
