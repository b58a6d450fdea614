#pragma once

#include <utility>

#include <fmt/format.h>

#include <lanewise/base/dims.h>
#include <lanewise/base/dtype.h>
#include <lanewise/base/error.h>
#include <lanewise/base/scalar.h>

namespace lanewise {

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args args);

/// The text of a checked format. fmt 9 has only the conversion, which fmt 12 deprecates.
template <class Format>
fmt::string_view text_of_format(const Format& format) {
#if FMT_VERSION >= 100000
  return format.get();
#else
  return format;
#endif
}

/// Throws an `Error` with a formatted message.
template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw_error(code, text_of_format(format), fmt::make_format_args(args...));
}

/// Throws `invalid_argument`.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(ErrorCode::invalid_argument, text_of_format(format), fmt::make_format_args(args...));
}

}  // namespace lanewise

template <>
struct fmt::formatter<lanewise::DType> : fmt::formatter<fmt::string_view> {
  format_context::iterator format(lanewise::DType dtype, format_context& context) const;
};

template <>
struct fmt::formatter<lanewise::Dims> : fmt::formatter<fmt::string_view> {
  format_context::iterator format(const lanewise::Dims& dims, format_context& context) const;
};

template <>
struct fmt::formatter<lanewise::Scalar> : fmt::formatter<fmt::string_view> {
  format_context::iterator format(const lanewise::Scalar& scalar, format_context& context) const;
};
