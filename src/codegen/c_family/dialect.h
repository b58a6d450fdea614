#pragma once

#include <string>
#include <vector>

#include "ir/analysis/interface.h"
#include "ir/function.h"

namespace lanewise::codegen {

/// A scalar or a short vector in the source.
struct CValue {
  std::string text;
  ir::Type type;
};

/// Where a memory op goes.
struct CAddress {
  std::string pointer;  ///< An expression that points to the buffer's own element type.
  const ir::Symbol& buffer;
};

/// An op that only some targets have.
struct CExtension {
  const ir::Node& node;
  std::vector<CValue> in;
  std::vector<CAddress> addresses;  ///< For each of `ir::memory_uses`.
  CValue result;                    ///< Declared already, if the op has one.
};

/// What differs between the languages of the C family. Each dialect defines the names of the
/// dtypes, such as `i32`, as types, and `as<T>(value)` as a bitcast. f16 and bf16 are only moved.
class CDialect {
 public:
  virtual ~CDialect() = default;

  /// All that comes before the kernel's opening brace.
  virtual std::string heading(const ir::Interface& interface) const = 0;
  /// Statements that the body starts with.
  virtual std::vector<std::string> prologue(const ir::Interface& interface) const = 0;
  /// The statement that makes `name` point to a shared array.
  virtual std::string shared_array(const ir::Symbol& array, const std::string& name) const = 0;

  /// The type of two or four words.
  virtual std::string vector_type(ir::Type type) const = 0;
  virtual std::string make_vector(ir::Type type, const std::string& elements) const = 0;
  /// An id or a size of the launch.
  virtual std::string launch_value(const ir::Node& leaf) const = 0;

  /// The expression for an op that C has no operator for, or whose operator will not do. Empty if
  /// the operator will.
  virtual std::string intrinsic(const ir::Node& node, const std::vector<CValue>& in) const = 0;

  /// An i32 that is about to be widened, or a narrower signed integer on its way into an index.
  virtual std::string before_widening(const CValue& value) const { return value.text; }

  virtual std::string load(const ir::Node& node, const CAddress& address) const = 0;
  virtual std::string store(const ir::Node& node, const CAddress& address,
                            const CValue& value) const = 0;
  /// A statement, which assigns `result` unless the op has none.
  virtual std::string atomic(const ir::Node& node, const CAddress& address,
                             const std::vector<CValue>& in, const std::string& result) const = 0;

  /// A statement.
  virtual std::string extension(const CExtension& call) const = 0;
  /// A statement that keeps the uses of a variable on their side of the asynchronous ops that name
  /// it.
  virtual std::string pin(const CValue& /*variable*/) const { return ""; }

  std::string type_name(ir::Type type) const {
    return type.width > 1 ? vector_type(type) : std::string(name_of(type.dtype));
  }
};

/// The element type of a pointer to a buffer of `dtype`.
inline DType stored_as(DType dtype) { return dtype == boolean ? u8 : dtype; }

}  // namespace lanewise::codegen
