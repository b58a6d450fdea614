#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

namespace lanewise::server {

/// The order of keys matters: a template prints tools in it, and a schema's reply follows it.
using Json = nlohmann::ordered_json;

inline constexpr size_t deepest_json = 64;
inline constexpr size_t most_json_values = 4'000'000;

/// Takes time in proportion to the text. Throws an `ApiError` that starts with `what` if the text
/// is not JSON, or is past a limit.
Json parse_json(std::string_view what, std::string_view text);

/// Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& value);

}  // namespace lanewise::server
