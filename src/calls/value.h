#pragma once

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

namespace calls {

/// An argument from another language. Text and objects must outlive the call. An enum or a dtype is
/// its name, and a flag is 0 or 1.
struct Value {
  using List = std::vector<Value>;

  std::variant<std::monostate, Tensor, Scalar, std::string_view, List, const RopeTable*,
               const Formula*, const Epilogue*, const PackedWeights*>
      held;

  bool is_given() const { return !std::holds_alternative<std::monostate>(held); }
};

/// One that holds nothing counts as left out.
struct NamedValue {
  std::string_view name;
  Value value;
};

/// An argument that is missing, unknown or of the wrong kind, rather than out of range.
class SignatureError : public Error {
 public:
  explicit SignatureError(const std::string& message)
      : Error(ErrorCode::invalid_argument, message) {}
};

}  // namespace calls
}  // namespace lanewise
