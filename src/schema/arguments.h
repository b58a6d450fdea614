#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "schema/conversions.h"

namespace lanewise::schema {

/// Reads the named arguments of a call that has no schema, such as a model's options.
class Arguments {
 public:
  Arguments(std::string_view call, std::span<const NamedValue> given);

  bool has(std::string_view name) { return find(name) != nullptr; }

  template <class T>
  T get(std::string_view name) {
    const Value* value = find(name);
    if (value == nullptr) refuse_missing(call_, name);
    return convert<T>({call_, name, *value});
  }

  /// Leaves `option` at its default if there is no such argument.
  template <class T>
  void read(std::string_view name, T& option) {
    if (has(name)) option = get<T>(name);
  }

  /// The same with a function of the caller's, which converts a `Given`.
  template <class T, class Convert>
  void read(std::string_view name, T& option, const Convert& from) {
    if (const Value* value = find(name)) option = from(Given{call_, name, *value});
  }

  /// Refuses any argument whose name was never passed to `has`, `get` or `read`.
  void check_all_known() const { check_names(call_, given_, asked_); }

  /// Refuses an argument that is given twice, or whose name is not among `known`.
  static void check_names(std::string_view call, std::span<const NamedValue> given,
                          std::span<const std::string_view> known);

 private:
  const Value* find(std::string_view name);

  std::string_view call_;
  std::span<const NamedValue> given_;
  std::vector<std::string_view> asked_;
};

}  // namespace lanewise::schema
