#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "server/openai/json.h"

namespace lanewise::server {

/// An error as a client gets it.
struct ApiError : std::runtime_error {
  ApiError(int its_status, const std::string& message, std::string its_param = "",
           std::string its_code = "")
      : std::runtime_error(message),
        status(its_status),
        param(std::move(its_param)),
        code(std::move(its_code)) {}

  /// For the exception that is being handled, while a request is read or submitted. The client
  /// retries a 5xx, so all that the request can have caused is a 400.
  static ApiError of_refusal();
  /// The same for a request that the engine had accepted.
  static ApiError of_failure();

  /// {"error": {"message", "type", "param", "code"}}
  Json json() const;

  int status;
  std::string param;  ///< The field at fault, such as "messages[2].content".
  std::string code;
};

/// Throws a 400 whose message starts with the field's name.
template <class... Args>
[[noreturn]] void refuse_field(const std::string& field, fmt::format_string<Args...> format,
                               Args&&... args) {
  throw ApiError(
      400, fmt::format("'{}' {}", field, fmt::format(format, std::forward<Args>(args)...)), field);
}

}  // namespace lanewise::server
