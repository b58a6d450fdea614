#pragma once

#include <exception>
#include <string_view>

namespace lanewise {

/// The message of an error of nlohmann-json. It lacks the id in brackets that starts the library's
/// own, and the excerpt that may end it, which can be much of the text.
inline std::string_view json_error_reason(const std::exception& error) {
  std::string_view reason = error.what();
  reason.remove_prefix(reason.find(']') + 2);
  return reason.substr(0, reason.find("; last read"));
}

}  // namespace lanewise
