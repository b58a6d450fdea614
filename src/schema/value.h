#pragma once

#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include <lanewise/base/error.h>
#include <lanewise/base/scalar.h>
#include <lanewise/runtime/tensor.h>

namespace lanewise {

class Epilogue;
class Formula;
class PackedWeights;
class RopeTable;

namespace ops {
struct ModProgram;
}

namespace schema {

class Extent;
struct TensorType;

/// An argument from C, Python or the command line. Text and objects must outlive the call. An enum
/// or a dtype is passed as its name. The last two alternatives occur only in shape inference.
struct Value {
  using List = std::vector<Value>;

  std::variant<std::monostate, Tensor, Scalar, bool, std::string_view, List, const RopeTable*,
               const Formula*, const Epilogue*, const PackedWeights*, const ops::ModProgram*,
               const TensorType*, const Extent*>
      held;

  bool is_given() const { return !std::holds_alternative<std::monostate>(held); }
};

/// A value that holds nothing counts as left out.
struct NamedValue {
  std::string_view name;
  Value value;
};

/// An argument that is missing, unknown or of the wrong kind, rather than out of range. Python
/// raises it as a `TypeError`.
class SignatureError : public Error {
 public:
  explicit SignatureError(const std::string& message)
      : Error(ErrorCode::invalid_argument, message) {}
};

/// An argument to convert to a C++ type, with the call and parameter names for error messages.
struct Given {
  std::string_view call;
  std::string_view name;
  const Value& value;
  std::span<const std::string_view> choices = {};  ///< The names of an enum's members, in order.

  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&value.held);
  }

  /// `wanted` describes the type for the error, as in "a tensor".
  template <class T>
  const T& held(std::string_view wanted) const {
    const T* content = get_if<T>();
    if (content == nullptr) refuse_kind(wanted);
    return *content;
  }

  Given item(const Value& of_list) const { return {call, name, of_list, choices}; }

  Scalar number(std::string_view wanted = "a number") const;
  /// The bits of the number as `dtype`, which must hold it.
  uint64_t bits(DType dtype) const;
  /// The position of the text among `choices`.
  int choice() const;

  [[noreturn]] void refuse_kind(std::string_view wanted) const;
};

/// Throws the `SignatureError` for a missing required argument.
[[noreturn]] void refuse_missing(std::string_view call, std::string_view name);

}  // namespace schema
}  // namespace lanewise
