#include "schema/value.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/join.h"
#include "schema/shapes.h"

namespace lanewise::schema {

Scalar Given::number(std::string_view wanted) const {
  if (const auto* flag = get_if<bool>()) return int64_t{*flag};
  if (const auto* extent = get_if<const Extent*>()) return (*extent)->value();
  return held<Scalar>(wanted);
}

uint64_t Given::bits(DType dtype) const {
  const Scalar scalar = number();
  if (scalar.is_float() && !is_float(dtype)) {
    throw SignatureError(
        fmt::format("{}: '{}' needs an integer, but got the float {}", call, name, scalar));
  }
  const std::optional<uint64_t> fitted = scalar.bits_as(dtype);
  if (!fitted) refuse("{}: '{}' is {}, which does not fit {}", call, name, scalar, dtype);
  return *fitted;
}

int Given::choice() const {
  const std::string_view text = held<std::string_view>("text");
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end())
    refuse("{}: '{}' is '{}', but must be one of {}", call, name, text, join(choices, ", "));
  return static_cast<int>(found - choices.begin());
}

void Given::refuse_kind(std::string_view wanted) const {
  constexpr std::array<std::string_view, std::variant_size_v<decltype(value.held)>> kinds{
      "nothing",    "a tensor",     "a number",  "a bool",      "text",
      "a list",     "a rope table", "a formula", "an epilogue", "packed weights",
      "a function", "a tensor",     "a number"};
  throw SignatureError(
      fmt::format("{}: '{}' needs {}, but got {}", call, name, wanted, kinds[value.held.index()]));
}

void refuse_missing(std::string_view call, std::string_view name) {
  throw SignatureError(fmt::format("{}: the argument '{}' is missing", call, name));
}

}  // namespace lanewise::schema
