#include "base/environment.h"

#include <charconv>
#include <cstdlib>

#include "base/fail.h"

namespace lanewise {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<int64_t> environment_number(const char* name, int64_t least, int64_t most) {
  const std::optional<std::string> text = environment(name);
  if (!text) return std::nullopt;
  int64_t value = 0;
  const char* end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, value);
  if (error != std::errc() || stop != end || value < least || value > most) {
    refuse("{} is '{}', but must be a whole number from {} to {}", name, *text, least, most);
  }
  return value;
}

}  // namespace lanewise
