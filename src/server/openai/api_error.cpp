#include "server/openai/api_error.h"

#include <new>

#include <lanewise/base/error.h>

namespace lanewise::server {
namespace {

/// The library's messages about an option start with its name in quotes.
std::string option_named_by(std::string_view message) {
  const size_t end = message.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", 1);
  const bool is_quoted = message.starts_with('\'') && end < message.size() && message[end] == '\'';
  return std::string(is_quoted ? message.substr(1, end - 1) : "");
}

std::string_view type_of_status(int status) {
  if (status == 401) return "authentication_error";
  if (status == 403) return "permission_error";
  if (status == 429) return "rate_limit_error";
  return status < 500 ? "invalid_request_error" : "server_error";
}

}  // namespace

ApiError ApiError::of_refusal() {
  try {
    throw;
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    if (code == ErrorCode::invalid_argument || code == ErrorCode::unsupported ||
        code == ErrorCode::bad_format)
      return {400, error.what(), option_named_by(error.what())};
    return of_failure();
  } catch (...) {
    return of_failure();
  }
}

ApiError ApiError::of_failure() {
  try {
    throw;
  } catch (const ApiError& error) {
    return error;
  } catch (const Error& error) {
    switch (error.code()) {
      case ErrorCode::invalid_argument: return {400, error.what(), option_named_by(error.what())};
      case ErrorCode::unavailable:
      case ErrorCode::out_of_memory:
      case ErrorCode::device_failed: return {503, error.what()};
      default: return {500, error.what()};
    }
  } catch (const std::bad_alloc&) {
    return {503, "the server is out of memory"};
  } catch (const std::exception& error) {
    return {500, error.what()};
  }
}

Json ApiError::json() const {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"error",
           {{"message", what()},
            {"type", type_of_status(status)},
            {"param", or_null(param)},
            {"code", or_null(code)}}}};
}

}  // namespace lanewise::server
