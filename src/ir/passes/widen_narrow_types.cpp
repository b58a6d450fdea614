#include "base/arithmetic.h"
#include "ir/passes/passes.h"
#include "ir/rewriter.h"

namespace lanewise::ir {
namespace {

class WidenNarrowTypes : public Rewriter {
 public:
  WidenNarrowTypes(const Function& function, const Target& target)
      : Rewriter(function), b_(builder()), has_bf16_rounding_(target.has_bf16_rounding) {}

 private:
  Id rewrite(Node node, Id /*old*/) override {
    if (node.op == Op::cast) return narrow(b_.cast(widen(node.operands[0]), wide(node)), node);
    if (is_shuffle(node.op)) return shuffle_words(node);
    if (node.op == Op::load || node.op == Op::store) return access_bytes(std::move(node));
    const bool computes =
        (is_elementwise(node.op) && node.op != Op::select) || node.op == Op::subgroup_reduce;
    if (!computes) return b_.add(std::move(node));

    Node widened = node;
    widened.type.dtype = wide(node);
    for (Id& operand : widened.operands) operand = widen(operand);
    return narrow(b_.add(std::move(widened)), node);
  }

  static DType wide(const Node& node) { return is_half(node.type.dtype) ? f32 : node.type.dtype; }

  Id widen(Id value) {
    const DType dtype = b_.type_of(value).dtype;
    if (dtype != bf16) return dtype == f16 ? b_.cast(value, f32) : value;
    return b_.bitcast(b_.apply_with(Op::shl, b_.cast(b_.bitcast(value, u16), u32), 16), f32);
  }

  /// Rounds a value to the dtype that the node had.
  Id narrow(Id value, const Node& node) {
    if (node.type.dtype != bf16 || has_bf16_rounding_) return b_.cast(value, node.type.dtype);
    const Id bits = b_.bitcast(value, u32);
    const Id odd = b_.apply_with(Op::bit_and, b_.apply_with(Op::shr, bits, 16), 1);
    const Id biased = b_.apply_with(Op::add, b_.apply(Op::add, {bits, odd}), 0x7fff);
    const Id rounded = b_.apply_with(Op::shr, biased, 16);
    const Id is_nan = b_.apply(Op::ne, {value, value});
    const Id result = b_.apply(Op::select, {is_nan, b_.like(bits, 0x7fff), rounded});
    return b_.bitcast(b_.cast(result, u16), bf16);
  }

  Id shuffle_words(const Node& node) {
    const Id value = node.operands[0];
    const DType dtype = node.type.dtype;
    const auto shuffle = [&](Id word) { return b_.apply(node.op, {word, node.operands[1]}); };
    if (size_of(dtype) == 4) return shuffle(value);
    if (dtype == boolean) return b_.cast(shuffle(b_.cast(value, u32)), boolean);
    const DType bits_type = unsigned_of_size(size_of(dtype));
    const Id bits = b_.bitcast(value, bits_type);
    Id moved = b_.cast(shuffle(b_.cast(bits, u32)), bits_type);
    if (size_of(dtype) == 8) {
      const Id high = b_.cast(shuffle(b_.cast(b_.apply_with(Op::shr, bits, 32), u32)), u64);
      moved = b_.apply(Op::bit_or, {moved, b_.apply_with(Op::shl, high, 32)});
    }
    return b_.bitcast(moved, dtype);
  }

  Id access_bytes(Node node) {
    Id& value = node.operands[2];
    if (b_.type_of(value).dtype != boolean) return b_.add(std::move(node));
    value = b_.cast(value, u8);
    if (node.op == Op::store) return b_.add(std::move(node));
    node.type.dtype = u8;
    return b_.cast(b_.add(std::move(node)), boolean);
  }

  Builder& b_;
  bool has_bf16_rounding_;
};

}  // namespace

Function widen_narrow_types(const Function& function, const Target& target) {
  return WidenNarrowTypes(function, target).run();
}

}  // namespace lanewise::ir
