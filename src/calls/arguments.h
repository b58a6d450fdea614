#pragma once

#include <concepts>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/linear.h>
#include <lanewise/ops/sample.h>

#include "calls/value.h"

namespace lanewise::calls {

/// Gives the named values of one call their C++ types. Each refusal names the call and the value.
class Arguments {
 public:
  Arguments(std::string_view call, std::span<const NamedValue> given);

  bool has(std::string_view name) { return find(name) != nullptr; }

  template <class T>
  bool holds(std::string_view name) {
    return std::holds_alternative<T>(require(name).held);
  }

  template <class T>
  T get(std::string_view name) {
    return convert(name, require(name), Type<T>());
  }

  /// Leaves `option` at its default if there is no such argument.
  template <class T>
  void read(std::string_view name, T& option) {
    if (const Value* value = find(name)) option = convert(name, *value, Type<T>());
  }

  /// The position among `choices` of the argument's text.
  int choice(std::string_view name, std::span<const std::string_view> choices);

  /// Refuses any argument that nothing has asked for.
  void check_all_known() const;

 protected:
  std::string_view call_name() const { return call_; }

 private:
  template <class T>
  using Type = std::type_identity<T>;

  const Value* find(std::string_view name);
  const Value& require(std::string_view name);
  [[noreturn]] void refuse_kind(std::string_view name, const Value& value,
                                std::string_view wanted) const;
  uint64_t bits(std::string_view name, const Value& value, DType dtype) const;

  template <class T>
  const T& held(std::string_view name, const Value& value, std::string_view wanted) const {
    const T* content = std::get_if<T>(&value.held);
    if (content == nullptr) refuse_kind(name, value, wanted);
    return *content;
  }

  Tensor convert(std::string_view name, const Value& value, Type<Tensor>) const;
  Scalar convert(std::string_view name, const Value& value, Type<Scalar>) const;
  std::string_view convert(std::string_view name, const Value& value, Type<std::string_view>) const;
  double convert(std::string_view name, const Value& value, Type<double>) const;
  float convert(std::string_view name, const Value& value, Type<float>) const;
  DType convert(std::string_view name, const Value& value, Type<DType>) const;
  Dims convert(std::string_view name, const Value& value, Type<Dims>) const;
  Input convert(std::string_view name, const Value& value, Type<Input>) const;
  SampleSetting convert(std::string_view name, const Value& value, Type<SampleSetting>) const;
  Weights convert(std::string_view name, const Value& value, Type<Weights>) const;

  template <std::integral T>
  T convert(std::string_view name, const Value& value, Type<T>) const {
    return static_cast<T>(bits(name, value, dtype_of<T>()));
  }

  template <class T>
  const T* convert(std::string_view name, const Value& value, Type<const T*>) const {
    return held<const T*>(name, value, kind_of({static_cast<const T*>(nullptr)}));
  }

  template <class T>
  T convert(std::string_view name, const Value& value, Type<std::optional<T>>) const {
    return convert(name, value, Type<T>());
  }

  template <class T>
  std::vector<T> convert(std::string_view name, const Value& value, Type<std::vector<T>>) const {
    std::vector<T> items;
    for (const Value& item : held<Value::List>(name, value, "a list")) {
      items.push_back(convert(name, item, Type<T>()));
    }
    return items;
  }

  static std::string_view kind_of(const Value& value);

  std::string_view call_;
  std::span<const NamedValue> given_;
  std::vector<std::string_view> asked_;
};

}  // namespace lanewise::calls
