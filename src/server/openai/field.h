#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/openai/api_error.h"

namespace lanewise::server {

/// A place in a request, which may be absent. A null counts as absent. Reading it as the wrong
/// type, or without a default where it is absent, throws a 400 that names it.
class Field {
 public:
  /// The JSON must outlive it.
  explicit Field(const Json* value, std::string path = "")
      : value_(value != nullptr && value->is_null() ? nullptr : value), path_(std::move(path)) {}

  explicit operator bool() const { return value_ != nullptr; }
  const std::string& path() const { return path_; }
  const Json& json() const;
  bool is_text() const { return value_ != nullptr && value_->is_string(); }

  /// A member of an object, which is absent if the object is.
  Field operator[](const std::string& name) const;
  /// The first of these members that is present.
  Field first_of(std::initializer_list<const char*> names) const;
  /// Those of a list, and none if it is absent.
  std::vector<Field> items() const;
  const Json& object() const;

  const std::string& text() const;
  std::string text_or(const std::string& otherwise) const { return *this ? text() : otherwise; }
  /// A text that must be one of these.
  const std::string& choice(std::initializer_list<std::string_view> choices) const;
  bool flag_or(bool otherwise) const;
  std::optional<float> number() const;
  std::optional<int64_t> integer(int64_t least, int64_t most) const;
  /// A list of ids in a vocabulary of that size, and none if it is absent.
  std::vector<int32_t> tokens(int64_t vocabulary) const;

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    refuse_field(path_, format, std::forward<Args>(args)...);
  }

 private:
  void expect(bool is_right, std::string_view wanted) const;

  const Json* value_;
  std::string path_;
};

}  // namespace lanewise::server
