#include "cli/parse.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::cli {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Nothing unless `text` is spelled as an integer.
std::optional<Scalar> exact_integer(std::string_view text) {
  std::string_view digits = text;
  const bool is_negative = digits.starts_with('-');
  if (is_negative || digits.starts_with('+')) digits.remove_prefix(1);
  const bool is_hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  if (is_hexadecimal) digits.remove_prefix(2);

  uint64_t magnitude = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] =
      std::from_chars(digits.data(), end, magnitude, is_hexadecimal ? 16 : 10);
  if (error == std::errc::invalid_argument || stop != end) return std::nullopt;
  if (error != std::errc() || (is_negative && magnitude > sign_bit(i64))) {
    refuse("{} does not fit in 64 bits", text);
  }
  if (is_negative) return static_cast<int64_t>(0 - magnitude);
  if (magnitude < sign_bit(i64)) return static_cast<int64_t>(magnitude);
  return magnitude;
}

}  // namespace

Scalar parse_number(std::string_view text) {
  const std::string number(trimmed(text));
  if (const std::optional<Scalar> integer = exact_integer(number)) return *integer;

  char* stop = nullptr;
  errno = 0;
  const double value = std::strtod(number.c_str(), &stop);
  if (number.empty() || *stop != '\0') refuse("'{}' is not a number such as 3, -0.5 or 1e6", text);
  if (errno == ERANGE && std::isinf(value)) refuse("{} is too large for f64", text);
  return value;
}

uint64_t parse_integer_bits(std::string_view text, DType dtype) {
  const Scalar number = parse_number(text);
  const std::optional<uint64_t> bits = number.bits_as(dtype);
  if (!bits) {
    refuse("{} is not a whole number from {} to {}", trimmed(text),
           Scalar::from_bits(dtype, lowest_bits(dtype)),
           Scalar::from_bits(dtype, highest_bits(dtype)));
  }
  if (number.is_float() && std::fabs(number.to_double()) >= 0x1p53) {
    refuse("{} may not be exact in this form; write out its digits", trimmed(text));
  }
  return *bits;
}

float parse_f32(std::string_view text) {
  const Scalar number = parse_number(text);
  if (!number.bits_as(f32)) refuse("{} is too large for f32", text);
  return static_cast<float>(number.to_double());
}

Dims parse_dims(std::string_view text) {
  std::string_view rest = trimmed(text);
  if ((rest.starts_with('(') && rest.ends_with(')')) ||
      (rest.starts_with('[') && rest.ends_with(']'))) {
    rest = trimmed(rest.substr(1, rest.size() - 2));
  }
  Dims dims;
  try {
    while (!rest.empty()) {
      const size_t comma = std::min(rest.find(','), rest.size());
      dims.push_back(parse_integer<int64_t>(rest.substr(0, comma)));
      rest.remove_prefix(std::min(comma + 1, rest.size()));
    }
  } catch (const Error&) {
    refuse("'{}' is not a list of 64-bit integers such as 2,3", text);
  }
  return dims;
}

}  // namespace lanewise::cli
