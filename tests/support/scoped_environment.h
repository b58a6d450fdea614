#pragma once

#include <cstdlib>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace lanewise {

/// Changes environment variables, and puts them back when it is destroyed.
class ScopedEnvironment {
 public:
  ScopedEnvironment() = default;
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ScopedEnvironment& operator=(const ScopedEnvironment&) = delete;
  ~ScopedEnvironment() {
    for (const auto& [name, value] : before_)
      assign(name.c_str(), value ? value->c_str() : nullptr);
  }

  /// A null value unsets its variable.
  void set(std::initializer_list<std::pair<const char*, const char*>> variables) {
    for (const auto& [name, value] : variables) {
      const char* old = std::getenv(name);
      before_.try_emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
      assign(name, value);
    }
  }

 private:
  static void assign(const char* name, const char* value) {
    if (value == nullptr) {
      unsetenv(name);
    } else {
      setenv(name, value, /*replace=*/1);
    }
  }

  std::map<std::string, std::optional<std::string>> before_;
};

}  // namespace lanewise
