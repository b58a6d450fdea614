#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace lanewise::text {

/// The types that a schema allows, as bits.
using ValueTypes = uint8_t;

namespace value_type {
inline constexpr ValueTypes text = 1;  ///< Any string.
inline constexpr ValueTypes word =
    2;  ///< A string that is constrained, as by an enum or a pattern.
inline constexpr ValueTypes integer = 4;
inline constexpr ValueTypes fraction = 8;
inline constexpr ValueTypes boolean = 16;
inline constexpr ValueTypes null = 32;
inline constexpr ValueTypes array = 64;
inline constexpr ValueTypes object = 128;

inline constexpr ValueTypes string = text | word;
inline constexpr ValueTypes any = 255;
}  // namespace value_type

struct Tool {
  std::string name;
  std::string schema;  ///< Of the arguments, as JSON.
  bool is_strict = false;
  bool takes_object = true;  ///< Whether the schema allows what arguments always are.
  std::map<std::string, ValueTypes, std::less<>> parameters;
  ValueTypes other_parameters = value_type::any;

  ValueTypes types_of(std::string_view parameter) const;
};

/// The functions among a JSON list of tools, each {"function": {"name": ...}} or {"name": ...}.
/// Throws `invalid_argument` if it is not a list of objects.
std::vector<Tool> read_tools(std::string_view json);

/// Null if none has the name.
const Tool* find_tool(const std::vector<Tool>& tools, std::string_view name);

}  // namespace lanewise::text
