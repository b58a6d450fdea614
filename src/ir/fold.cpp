#include "ir/fold.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "ir/evaluate.h"

namespace lanewise::ir {
namespace {

using Folded = std::optional<Id>;

Folded fold_constants(Builder& b, const Node& node) {
  Elements in;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const auto bits = b.function().constant(node.operands[i]);
    if (!bits) return std::nullopt;
    in.bits.at(i) = *bits;
    in.dtypes.at(i) = b.type_of(node.operands[i]).dtype;
  }
  const auto bits = evaluate(node.op, node.type.dtype, in);
  return bits ? Folded(b.constant(node.type, *bits)) : std::nullopt;
}

bool is_non_negative(const Function& function, Id id) {
  const Node& node = function[id];
  if (is_unsigned_integer(node.type.dtype)) return true;
  const auto operand = [&](int i) { return is_non_negative(function, node.operands[i]); };
  switch (node.op) {
    case Op::constant: return (node.attributes.bits & sign_bit(node.type.dtype)) == 0;
    case Op::extent: return true;
    case Op::bit_and: return function.constant(node.operands[1]) && operand(1);
    case Op::shr: return operand(0);
    default: return node.op >= Op::thread_id && node.op <= Op::group_count;
  }
}

/// The two halves of a value that is something plus a constant.
struct Sum {
  Id rest;
  Id constant;
};

std::optional<Sum> as_sum(const Builder& b, Id id) {
  if (b[id].op != Op::add || !b.function().constant(b[id].operands[1])) return std::nullopt;
  return Sum{b[id].operands[0], b[id].operands[1]};
}

Folded fold_division(Builder& b, const Node& node, uint64_t divisor) {
  const Id x = node.operands[0];
  const int64_t value = sign_extend(node.type.dtype, divisor);
  if (!is_power_of_two(value) || (value > 1 && !is_non_negative(b.function(), x))) {
    return std::nullopt;
  }
  if (node.op == Op::div) return b.apply_with(Op::shr, x, ceil_log2(value));
  return b.apply_with(Op::bit_and, x, value - 1);
}

/// An integer or bool op whose right operand is the constant `bits`.
Folded fold_right_constant(Builder& b, const Node& node, uint64_t bits) {
  const Id x = node.operands[0];
  const Id right = node.operands[1];
  const bool all_set = bits == all_ones(node.type.dtype);
  const std::optional<Sum> sum = as_sum(b, x);
  switch (node.op) {
    case Op::add:
      if (bits == 0) return x;
      if (sum) return b.apply(Op::add, {sum->rest, b.apply(Op::add, {sum->constant, right})});
      break;
    case Op::sub: return b.apply(Op::add, {x, b.constant(node.type, -bits)});
    case Op::mul:
      if (bits <= 1) return bits == 0 ? right : x;
      if (sum) {
        return b.apply(Op::add, {b.apply(Op::mul, {sum->rest, right}),
                                 b.apply(Op::mul, {sum->constant, right})});
      }
      break;
    case Op::div:
    case Op::rem: return fold_division(b, node, bits);
    case Op::bit_and:
    case Op::bit_or:
      if (bits == 0 || all_set) return all_set == (node.op == Op::bit_and) ? x : right;
      break;
    case Op::bit_xor:
    case Op::shl:
    case Op::shr:
      if (bits == 0) return x;
      break;
    default: break;
  }
  return std::nullopt;
}

Folded fold_integer(Builder& b, const Node& node) {
  const Id x = node.operands[0];
  const Id y = node.operands[1];
  if (const auto bits = b.function().constant(y)) return fold_right_constant(b, node, *bits);
  if (node.op != Op::add && node.op != Op::sub) return std::nullopt;
  if (const auto sum = as_sum(b, x)) {
    return b.apply(Op::add, {b.apply(node.op, {sum->rest, y}), sum->constant});
  }
  if (const auto sum = as_sum(b, y)) {
    return b.apply(node.op, {b.apply(node.op, {x, sum->rest}), sum->constant});
  }
  return std::nullopt;
}

Folded fold_elementwise(Builder& b, Node& node) {
  if (const Folded constant = fold_constants(b, node)) return constant;
  const Function& function = b.function();
  if (info(node.op).commutative && function.constant(node.operands[0])) {
    std::swap(node.operands[0], node.operands[1]);
  }
  const Id first = node.operands[0];
  switch (node.op) {
    case Op::select:
      if (const auto bits = function.constant(first)) return node.operands[*bits != 0 ? 1 : 2];
      return node.operands[1] == node.operands[2] ? Folded(node.operands[1]) : std::nullopt;
    case Op::cast: return b.type_of(first) == node.type ? Folded(first) : std::nullopt;
    case Op::bit_not:
      return b[first].op == Op::bit_not ? Folded(b[first].operands[0]) : std::nullopt;
    default: break;
  }
  const bool is_binary = info(node.op).typing == Typing::same && node.operands.size() == 2;
  return is_binary && !is_float(node.type.dtype) ? fold_integer(b, node) : std::nullopt;
}

Folded fold_bitcast(Builder& b, const Node& node) {
  const Node source = b[node.operands[0]];
  if (source.type == node.type) return node.operands[0];
  if (source.op == Op::bitcast) return b.bitcast(source.operands[0], node.type.dtype);
  if (source.op == Op::constant && source.type.width == node.type.width) {
    return b.constant(node.type, source.attributes.bits);
  }
  return std::nullopt;
}

/// A swizzle of a pack whose picks all fall in one part.
Folded fold_swizzle_of_pack(Builder& b, const Node& pack, std::vector<int> picks) {
  const auto [lowest, highest] = std::ranges::minmax(picks);
  int start = 0;
  for (const Id part : pack.operands) {
    const int end = start + b.type_of(part).width;
    if (lowest >= start && highest < end) {
      for (int& pick : picks) pick -= start;
      return b.swizzle(part, std::move(picks));
    }
    start = end;
  }
  return std::nullopt;
}

Folded fold_swizzle(Builder& b, const Node& node) {
  const Node source = b[node.operands[0]];
  std::vector<int> picks = node.attributes.picks;
  const bool increasing = std::ranges::adjacent_find(picks, std::greater_equal()) == picks.end();
  if (source.type == node.type && increasing) return node.operands[0];
  if (source.op == Op::constant) return b.constant(node.type, source.attributes.bits);
  if (source.op == Op::pack) return fold_swizzle_of_pack(b, source, std::move(picks));
  if (source.op != Op::swizzle) return std::nullopt;
  for (int& pick : picks) pick = source.attributes.picks[pick];
  return b.swizzle(source.operands[0], std::move(picks));
}

Folded fold_pack(Builder& b, const Node& node) {
  if (node.operands.size() == 1) return node.operands[0];
  const auto bits = b.function().constant(node.operands[0]);
  const auto is_same_constant = [&](Id part) { return b.function().constant(part) == bits; };
  if (bits && std::ranges::all_of(node.operands, is_same_constant)) {
    return b.constant(node.type, *bits);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Id> fold(Builder& builder, Node& node) {
  switch (node.op) {
    case Op::bitcast: return fold_bitcast(builder, node);
    case Op::pack: return fold_pack(builder, node);
    case Op::swizzle: return fold_swizzle(builder, node);
    default: return is_elementwise(node.op) ? fold_elementwise(builder, node) : std::nullopt;
  }
}

}  // namespace lanewise::ir
