#include "ir/type_check.h"

#include "base/fail.h"

namespace lanewise::ir {
namespace {

constexpr Type condition_type{boolean, 1};

class TypeCheck {
 public:
  TypeCheck(const Function& function, const Node& node) : function_(function), node_(node) {}

  void run() const {
    if (is_tile_op(node_.op)) return;  // The tile layer checks them in its own terms.
    const OpInfo& op = info(node_.op);
    const int count = static_cast<int>(node_.operands.size());
    expect(op.arity < 0 ? count > 0 : count == op.arity, "cannot take {} operands", count);
    expect(node_.type.width <= max_width, "makes a vector of {}, and the widest is {}",
           node_.type.width, max_width);
    for (int i = 0; i < count; ++i) expect(operand(i).width > 0, "has an operand with no value");
    if (count > 0) expect_in(op.domain, operand(0).dtype);
    if (node_.op == Op::read || node_.op == Op::write) {
      expect(function_[node_.operands[0]].op == Op::var, "needs a variable");
    }
    if (op.typing == Typing::own) return check_own_rule();
    for (int i = 1; i < count; ++i) expect_same(operand(0), operand(i));
    expect_same(node_.type, op.typing == Typing::same ? operand(0) : operand(0).with(boolean));
    if (node_.op == Op::range) check_range();
  }

 private:
  Type operand(int i) const { return function_[node_.operands[i]].type; }

  template <class... Args>
  void expect(bool holds, fmt::format_string<Args...> problem, Args&&... args) const {
    if (holds) return;
    const std::string text = fmt::vformat(text_of_format(problem), fmt::make_format_args(args...));
    function_.reject(node_.origin, fmt::format("{} {}", info(node_.op).name, text));
  }

  void expect_in(Domain domain, DType dtype) const {
    expect(contains(domain, dtype), "needs {}, but got {}", describe(domain), dtype);
  }

  void expect_same(Type a, Type b) const {
    if (a == b) return;
    const char* advice = a.dtype != b.dtype ? "nothing is promoted, so convert one with cast()"
                                            : "the widths must match";
    expect(false, "mixes {} and {}; {}", to_string(a), to_string(b), advice);
  }

  void expect_type(Type actual, Type wanted, const char* role) const {
    if (actual == wanted) return;
    expect(false, "needs {} as its {}, but got {}", to_string(wanted), role, to_string(actual));
  }

  void check_own_rule() const {
    if (accesses_memory(node_.op)) return check_memory();
    if (is_extension(node_.op)) return check_extension();
    if (node_.op >= Op::shuffle && node_.op <= Op::subgroup_reduce) return check_subgroup();
    switch (node_.op) {
      case Op::dot4:
        for (int i = 0; i < 2; ++i) {
          expect(operand(i) == node_.type || operand(i) == node_.type.with(u32),
                 "needs four bytes for each element of its sum");
        }
        return expect_type(operand(2), operand(0).with(i32), "sum");
      case Op::look_up_bytes:
        for (int i = 1; i < 3; ++i) expect_type(operand(i), operand(0).with(u64), "table");
        return expect_same(operand(0), node_.type);
      case Op::select:
        expect_type(operand(0), node_.type.with(boolean), "condition");
        expect_same(operand(1), operand(2));
        return expect_same(operand(1), node_.type);
      case Op::cast: return expect_same(operand(0).with(node_.type.dtype), node_.type);
      case Op::bitcast:
        expect_in(Domain::numbers, node_.type.dtype);
        return expect(operand(0).bytes() == node_.type.bytes(), "cannot divide {} into {} values",
                      to_string(operand(0)), node_.type.dtype);
      case Op::pack: return check_pack();
      case Op::swizzle: return check_swizzle();
      case Op::write: return expect_same(operand(0), operand(1));
      case Op::message:
      case Op::when:
      case Op::break_if:
      case Op::return_if: return expect_type(operand(0), condition_type, "condition");
      default: return;
    }
  }

  /// The language checks shapes and limits, in its own terms, before it makes these ops.
  void check_extension() const {
    for (const MemoryUse& use : memory_uses(node_)) {
      const Symbol& buffer = function_.signature.symbols[use.symbol];
      expect(!use.writes || buffer.access != Access::in, "writes '{}', which is declared with in()",
             buffer.name);
      const bool is_source = use.symbol == node_.attributes.source;
      const bool is_global = is_source ? node_.op != Op::multiply_async : node_.op == Op::prefetch;
      expect(buffer.kind == (is_global ? SymbolKind::view : SymbolKind::shared_array) &&
                 !buffer.is_dynamic(),
             "needs {} in place of '{}'", is_global ? "a view" : "a shared array of a fixed size",
             buffer.name);
      expect(buffer.alignment >= node_.attributes.alignment,
             "needs the rows of '{}' to be aligned to {} bytes", buffer.name,
             node_.attributes.alignment);
    }
  }

  void check_range() const {
    expect(node_.type.width == 1, "needs scalar bounds, but got {}", to_string(node_.type));
    expect(function_.constant(node_.operands[2]) != 0, "has a step of zero, and would never end");
  }

  void check_pack() const {
    int width = 0;
    for (const Id part : node_.operands) {
      expect_same(function_[part].type.element(), node_.type.element());
      width += function_[part].type.width;
    }
    expect(width == node_.type.width, "has {} elements for {}", width, to_string(node_.type));
  }

  void check_swizzle() const {
    const std::vector<int>& picks = node_.attributes.picks;
    expect(!picks.empty(), "picks no element");
    expect_same(node_.type, {operand(0).dtype, static_cast<int>(picks.size())});
    for (const int pick : picks) {
      expect(pick >= 0 && pick < operand(0).width, "picks element {} of {}", pick,
             to_string(operand(0)));
    }
  }

  void check_subgroup() const {
    expect(operand(0).width == 1, "needs a scalar, but got {}", to_string(operand(0)));
    if (is_shuffle(node_.op)) expect_type(operand(1), {i32, 1}, "lane");
    if (node_.op == Op::ballot) expect_type(operand(0), condition_type, "condition");
    if (node_.op == Op::subgroup_reduce) {
      expect_in(info(op_of(node_.attributes.combine)).domain, operand(0).dtype);
    }
    const bool gives_lanes = node_.op == Op::ballot || node_.op == Op::match;
    expect_same(node_.type, gives_lanes ? Type{u32, 1} : operand(0));
  }

  void check_memory() const {
    const Symbol& buffer = function_.symbol_of(node_);
    expect(operand(0).width == 1 && is_signed_integer(operand(0).dtype), "needs a scalar index");
    const bool writes = node_.op != Op::load && node_.op != Op::atomic_load;
    expect(!writes || buffer.access != Access::in, "writes '{}', which is declared with in()",
           buffer.name);
    if (is_atomic(node_.op)) return check_atomic(buffer);
    if (node_.op == Op::load) expect_same(node_.type, operand(2));
    if (operand(1) != condition_type) expect_type(operand(1), operand(2).with(boolean), "mask");
  }

  void check_atomic(const Symbol& buffer) const {
    expect(buffer.kind != SymbolKind::private_array, "cannot use the private array '{}'",
           buffer.name);
    const bool adds = node_.op == Op::atomic_combine && node_.attributes.combine == Combine::add;
    expect(size_of(buffer.dtype) >= 4 && (is_integer(buffer.dtype) || adds),
           "needs integers of 32 or 64 bits, or f32 or f64 for an add, but '{}' holds {}",
           buffer.name, buffer.dtype);
    for (size_t i = 1; i < node_.operands.size(); ++i) {
      expect_type(operand(static_cast<int>(i)), {buffer.dtype, 1}, "value");
    }
    const MemoryOrder order = node_.attributes.order;
    const bool one_way = node_.op == Op::atomic_load || node_.op == Op::atomic_store;
    const MemoryOrder way =
        node_.op == Op::atomic_load ? MemoryOrder::acquire : MemoryOrder::release;
    expect(!one_way || order == MemoryOrder::relaxed || order == way,
           "can be relaxed or {}, but not {}", name_of(way), name_of(order));
  }

  const Function& function_;
  const Node& node_;
};

}  // namespace

void check_types(const Function& function, const Node& node) { TypeCheck(function, node).run(); }

}  // namespace lanewise::ir
