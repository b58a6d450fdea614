#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <lanewise/dsl/kernel.h>

#include "ir/builder.h"

namespace lanewise::dsl {

/// Turns a traced function that has tile ops into one that has none.
class Expansion {
 public:
  virtual ~Expansion() = default;
  virtual ir::Function expand(const ir::Function& traced, const Target& target) const = 0;
};

/// The state of one kernel while its function runs. It is the thread's current trace from its
/// construction to its destruction.
class [[gnu::visibility("hidden")]] Trace {
 public:
  Trace(std::string_view name, const Target& target);
  /// Starts the body of a kernel again, with the parameters and arrays that it has declared.
  Trace(ir::Signature signature, std::vector<ir::Origin> origins, const Target& target);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// The current trace, with its next nodes attributed to `where`, unless that is empty.
  static Trace& at(SourceLocation where);
  static Trace& at(const Operand& operand) { return at(operand.where()); }
  /// Null if this thread is not tracing.
  static Trace* current();

  Kernel& kernel() { return kernel_; }
  ir::Builder& builder() { return builder_; }
  const Target& target() const { return target_; }
  [[noreturn]] void reject(const std::string& problem) const { builder_.reject(problem); }

  Val wrap(ir::Id id) const;
  ir::Id unwrap(const Val& value) const;
  bool is_node(const Val& value, ir::Id id) const {
    return value.trace_ == serial_ && value.id_ == id;
  }

  /// Whether the value is of this trace, and its branch or loop has not ended.
  bool can_use(const Val& value) const {
    return value.trace_ == serial_ && builder_.is_visible(value.id_);
  }
  bool can_use(const Var& variable) const { return can_use(variable.slot_); }
  /// Equal expressions of the same values are one node, wherever they were made.
  static bool is_same_node(const Val& a, const Val& b) {
    return a.trace_ == b.trace_ && a.id_ == b.id_;
  }

  ir::Id variable(const Var& variable) const { return unwrap(variable.slot_); }

  /// An element of an array or a view.
  struct Place {
    int symbol;
    ir::Id index;
  };
  /// The view must have a rank of 1 and a stride of 1.
  Place place(const View& view, const Operand& index);
  /// In bytes, of each of its rows, or 0 if their elements may not be adjacent.
  int row_alignment(const View& view);
  /// The view must be as it was declared.
  int symbol_of_whole(const View& view);
  /// The whole of a declared view or array.
  View view_of(int number);
  /// The declared view or array that a view is part of, and the indices that select that part.
  std::pair<int, std::vector<Val>> locate(const View& view) const;

  /// The shape of a tile, even if its branch or loop has ended, or 1 x 1 for any other value.
  ir::Shape shape_of(const Operand& operand) const {
    const bool is_ours = operand.value_ && operand.value_->trace_ == serial_;
    return is_ours ? builder_[operand.value_->id_].shape : ir::Shape{};
  }
  /// While it is set, new nodes and errors keep the builder's origin, whatever line makes them.
  bool keeps_origin = false;
  /// While an `Expansion` runs: the new node for a value of the trace that it expands.
  std::function<ir::Id(ir::Id)> adopt;
  /// Set by the first tile op.
  std::unique_ptr<Expansion>& expansion() { return expansion_; }

  /// An operand by itself: a number has its own type.
  ir::Id resolve(const Operand& operand) { return resolve(operand, operand.dtype_); }
  /// An operand, where a number takes `dtype`.
  ir::Id resolve(const Operand& operand, DType dtype);
  /// Likewise, and a scalar is repeated to the type's width.
  ir::Id resolve(const Operand& operand, ir::Type type);
  /// An integer operand converted to `dtype`.
  ir::Id resolve_integer(const Operand& operand, DType dtype, const char* role);
  /// Operands that must share a type, with numbers and scalars made to fit it.
  std::vector<ir::Id> unify(std::initializer_list<const Operand*> operands);
  /// A scalar integer operand as an i32.
  ir::Id resolve_count(const Operand& operand, const char* role);
  ir::Id broadcast(ir::Id value, int width);

  /// Makes the current line the caller of what follows, and gives the previous caller.
  int enter_part() { return std::exchange(caller_, builder_.origin()); }
  void leave_part(int outer_caller) { caller_ = outer_caller; }

  /// Notes a loop that the host left early, where a destructor cannot throw.
  void note_abandoned(const Val& loop) {
    if (loop.trace_ == serial_) abandoned_loop_ = loop.id_;
  }
  /// Ends the innermost region.
  void close();
  ir::Function finish();

  /// Whether operands of different dtypes are `promoted`. Otherwise they are an error.
  bool promotes = false;

 private:
  static DType common_dtype(std::initializer_list<const Operand*> operands);
  void check_no_abandoned_loop() const;

  const Target& target_;
  ir::Builder builder_;
  Kernel kernel_;
  Trace* outer_;
  uint32_t serial_;
  std::map<std::tuple<const char*, int, int>, int> origins_;
  int caller_ = -1;
  std::optional<ir::Id> abandoned_loop_;
  std::unique_ptr<Expansion> expansion_;
};

/// The dtype in which values of two dtypes are combined: a bool becomes a number, an integer
/// becomes at least an f32 beside a float, and two integers take a type that holds both.
DType promoted(DType a, DType b);

/// A statement without operands, with a number that must not be negative.
void add_counted(ir::Op op, int count, SourceLocation where);

/// Rejects a panel that the swizzle does not serve.
void check_row_bytes(const Trace& trace, int row_bytes);

/// An elementwise op on operands of one type.
Val apply(ir::Op op, std::initializer_list<const Operand*> operands);

}  // namespace lanewise::dsl
