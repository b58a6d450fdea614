#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "ir/passes/passes.h"
#include "ir/rewriter.h"

namespace lanewise::ir {
namespace {

/// x / 0 is 0, x % 0 is x, and the lowest value over -1 wraps to itself.
Id guard_division(Builder& b, const Node& node) {
  const Id x = node.operands[0];
  const Id divisor = node.operands[1];
  const Id zero = b.like(x, 0);
  const Id by_zero = b.apply(Op::eq, {divisor, zero});
  Id by_minus_one = b.constant(node.type.with(boolean), 0);
  if (is_signed_integer(node.type.dtype)) by_minus_one = b.apply_with(Op::eq, divisor, -1);
  // A select cannot keep the zeros out: LLVM 19 takes a whole division as undefined if either side
  // of a select is a constant vector with a zero, even one that is never chosen.
  const Id bits = b.cast(divisor, unsigned_of_size(size_of(node.type.dtype)));
  const Id not_zero = b.cast(b.apply_with(Op::max, bits, 1), node.type.dtype);
  Id result = b.apply(node.op, {x, b.apply(Op::select, {by_minus_one, b.like(x, 1), not_zero})});
  if (node.op == Op::div) {
    result = b.apply(Op::select, {by_minus_one, b.apply(Op::neg, {x}), result});
  }
  return b.apply(Op::select, {by_zero, node.op == Op::div ? zero : x, result});
}

Id mask_shift(Builder& b, const Node& node) {
  const Id count = b.apply_with(Op::bit_and, node.operands[1], bits_of(node.type.dtype) - 1);
  return b.apply(node.op, {node.operands[0], count});
}

Id expand_byte_permute(Builder& b, const Node& node) {
  Id result = b.constant(node.type, 0);
  for (int i = 0; i < 4; ++i) {
    const Id nibble = b.apply_with(Op::shr, node.operands[2], 4 * i);
    const Id is_low = b.apply_with(Op::eq, b.apply_with(Op::bit_and, nibble, 4), 0);
    const Id word = b.apply(Op::select, {is_low, node.operands[0], node.operands[1]});
    const Id shift = b.apply_with(Op::shl, b.apply_with(Op::bit_and, nibble, 3), 3);
    const Id byte = b.apply_with(Op::bit_and, b.apply(Op::shr, {word, shift}), 0xff);
    result = b.apply(Op::bit_or, {result, b.apply_with(Op::shl, byte, 8 * i)});
  }
  return result;
}

Id expand_dot4(Builder& b, const Node& node) {
  Id sum = node.operands[2];
  for (int i = 0; i < 4; ++i) {
    const auto byte = [&](Id word) {
      return b.cast(b.apply_with(Op::shr, b.apply_with(Op::shl, word, 24 - 8 * i), 24), i32);
    };
    const Id product = b.apply(Op::mul, {byte(node.operands[0]), byte(node.operands[1])});
    sum = b.apply(Op::add, {sum, product});
  }
  return sum;
}

/// Word `number` of a `look_up_bytes`'s table.
Id table_word(Builder& b, const Node& node, int number) {
  const uint64_t half = b.function().constant(node.operands[1 + number / 2]).value();
  return b.constant(node.type, half >> (number % 2 * 32));
}

Id look_up_by_shifts(Builder& b, const Node& node) {
  Id result = b.constant(node.type, 0);
  for (int i = 0; i < 4; ++i) {
    const Id place = b.apply_with(Op::shr, node.operands[0], 8 * i);
    const auto pick = [&](int bit, Id if_clear, Id if_set) {
      const Id is_clear = b.apply_with(Op::eq, b.apply_with(Op::bit_and, place, bit), 0);
      return b.apply(Op::select, {is_clear, if_clear, if_set});
    };
    const Id low = pick(4, table_word(b, node, 0), table_word(b, node, 1));
    const Id word = pick(8, low, pick(4, table_word(b, node, 2), table_word(b, node, 3)));
    const Id shift = b.apply_with(Op::shl, b.apply_with(Op::bit_and, place, 3), 3);
    const Id byte = b.apply_with(Op::bit_and, b.apply(Op::shr, {word, shift}), 0xff);
    result = b.apply(Op::bit_or, {result, b.apply_with(Op::shl, byte, 8 * i)});
  }
  return result;
}

/// The entries for the four nibbles of `places` from bit `shift` on.
Id look_up_nibbles(Builder& b, const Node& node, Id places, int shift) {
  const auto half = [&](Op op, int first, Id selector) {
    return b.apply(op, {table_word(b, node, first), table_word(b, node, first + 1),
                        b.apply_with(Op::shr, selector, shift)});
  };
  const uint64_t entries = b.function().constant(node.operands[1]).value() |
                           b.function().constant(node.operands[2]).value();
  if ((entries & 0x8080808080808080) == 0) {
    // The half that is not meant gives a sign, which is 0. An add does not compete with permutes.
    return b.apply(Op::add,
                   {half(Op::byte_or_sign, 0, places),
                    half(Op::byte_or_sign, 2, b.apply_with(Op::bit_xor, places, 0x88888888))});
  }
  const Id in_half = b.apply_with(Op::bit_and, places, 0x77777777);
  const Id which = b.apply_with(Op::bit_and, b.apply_with(Op::shr, places, 1), 0x44444444);
  const Id of_half = b.apply_with(Op::shr, b.apply_with(Op::bit_or, which, 0x32103210), shift);
  return b.apply(Op::byte_permute,
                 {half(Op::byte_permute, 0, in_half), half(Op::byte_permute, 2, in_half), of_half});
}

/// A selector has four nibbles side by side, so this looks up all eight of a word and keeps every
/// other. The look-ups of x and of x >> 4 then share all but their last step.
Id look_up_by_permutes(Builder& b, const Node& node) {
  const Node source = b[node.operands[0]];
  const bool is_upper = source.op == Op::shr && b.function().constant(source.operands[1]) == 4;
  const Id places = is_upper ? source.operands[0] : node.operands[0];
  return b.apply(Op::byte_permute,
                 {look_up_nibbles(b, node, places, 0), look_up_nibbles(b, node, places, 16),
                  b.constant(node.type, is_upper ? 0x7531 : 0x6420)});
}

Id match_by_votes(Builder& b, const Node& node, Id lanes) {
  for (uint64_t bit = 0; bit < node.attributes.bits; ++bit) {
    const Id mask = b.constant(node.type, uint64_t{1} << bit);
    const Id is_set = b.apply(Op::eq, {b.apply(Op::bit_and, {node.operands[0], mask}), mask});
    const Id voters = b.apply(Op::ballot, {is_set});
    const Id alike = b.apply(Op::select, {is_set, voters, b.apply(Op::bit_not, {voters})});
    lanes = b.apply(Op::bit_and, {lanes, alike});
  }
  return lanes;
}

Id expand_match(Builder& b, const Node& node) {
  const Id value = node.operands[0];
  const Id none = b.constant(node.type, 0);
  const Id present = b.signature().has_full_subgroups()
                         ? b.constant(node.type, all_ones(u32))
                         : b.apply(Op::ballot, {b.constant({boolean, 1}, 1)});
  if (node.attributes.bits > 0) return match_by_votes(b, node, present);
  Id lanes = none;
  for (int lane = 0; lane < std::min(subgroup_size, b.signature().max_threads); ++lane) {
    const Id theirs = b.apply(Op::shuffle, {value, b.constant({i32, 1}, lane)});
    const Id bit = b.constant(node.type, uint64_t{1} << lane);
    const Id exists = b.apply(Op::ne, {b.apply(Op::bit_and, {present, bit}), none});
    const Id same = b.apply(Op::bit_and, {exists, b.apply(Op::eq, {value, theirs})});
    lanes = b.apply(Op::bit_or, {lanes, b.apply(Op::select, {same, bit, none})});
  }
  return lanes;
}

/// 2^x as 2^floor(x) times a polynomial in the rest, so that it vectorises.
Id expand_fast_exp2(Builder& b, const Node& node) {
  // From the highest power down. They make the greatest relative error on [0, 1] least.
  constexpr std::array coefficients{0.0002161292, 0.0012467845, 0.009675452, 0.055485282,
                                    0.24022931,   0.69314706,   1.0};
  const auto choose = [&](Id when, Scalar value, Id otherwise) {
    return b.apply(Op::select, {when, b.like(otherwise, value), otherwise});
  };
  // At these bounds the exponent's bits are those of zero and of infinity.
  Id x = node.operands[0];
  x = choose(b.apply_with(Op::lt, x, -127), -127, x);
  x = choose(b.apply(Op::lt, {b.like(x, 128), x}), 128, x);
  const Id whole = b.apply(Op::floor, {x});
  const Id rest = b.apply(Op::sub, {x, whole});
  Id power = b.like(x, coefficients[0]);
  for (size_t i = 1; i < coefficients.size(); ++i) {
    power = b.apply(Op::fma, {power, rest, b.like(x, coefficients.at(i))});
  }
  // Adding 2^23 leaves a whole number in the low bits.
  const Id exponent = b.bitcast(b.apply_with(Op::add, whole, 0x1p23 + 127), i32);
  return b.apply(Op::mul, {power, b.bitcast(b.apply_with(Op::shl, exponent, 23), f32)});
}

/// Combines lanes 16 apart, then 8 apart and so on: the order that every back end keeps.
Id reduce_by_shuffles(Builder& b, const Node& node) {
  const Op op = op_of(node.attributes.combine);
  const DType dtype = node.type.dtype;
  const auto number = [&](int value) { return b.constant({i32, 1}, value); };
  const bool is_full = b.signature().has_full_subgroups();
  Id value = b.cast(node.operands[0], is_float(dtype) && dtype != f64 ? f32 : dtype);
  for (int distance = subgroup_size / 2; distance > 0; distance /= 2) {
    const Op shuffle = is_full ? Op::shuffle_xor : Op::shuffle_down;
    const Id combined = b.apply(op, {value, b.apply(shuffle, {value, number(distance)})});
    Id has_partner = b.constant({boolean, 1}, 1);
    if (!is_full) {
      const Id partner = b.apply_with(Op::add, b.leaf(Op::thread_id, i32), distance);
      has_partner = b.apply(Op::lt, {partner, b.leaf(Op::group_size, i32)});
    }
    value = b.apply(Op::select, {has_partner, combined, value});
  }
  return b.cast(is_full ? value : b.apply(Op::shuffle, {value, number(0)}), dtype);
}

/// Metal's `shuffle` takes no lane beyond the subgroup, and its other shuffles need an argument
/// that all lanes share.
Id expand_shuffle_for_metal(Builder& b, Node node) {
  const Id lane = b.leaf(Op::lane_id, i32);
  Id source = node.operands[1];
  if (node.op != Op::shuffle && b.function().constant(source)) return b.add(std::move(node));
  if (node.op == Op::shuffle_xor) source = b.apply(Op::bit_xor, {lane, source});
  if (node.op == Op::shuffle_up || node.op == Op::shuffle_down) {
    source = b.apply(node.op == Op::shuffle_up ? Op::sub : Op::add, {lane, source});
    const Id is_inside = b.apply_with(Op::lt, b.cast(source, u32), subgroup_size);
    source = b.apply(Op::select, {is_inside, source, lane});
  }
  return b.apply(Op::shuffle,
                 {node.operands[0], b.apply_with(Op::bit_and, source, subgroup_size - 1)});
}

/// For NEON, LLVM takes a vector of 64-bit integers to f32 by way of f64, which rounds twice. That
/// does no harm once the bits that f64 would drop are gathered into the lowest one that it keeps.
Id expand_narrowing_cast(Builder& b, Node node) {
  const Id x = node.operands[0];
  const DType from = b.type_of(x).dtype;
  const DType to = node.type.dtype;
  if ((from != i64 && from != u64) || !is_float(to) || to == f64) return b.add(std::move(node));
  const Id low = b.apply_with(Op::bit_and, x, 0x7ff);
  const Id sticky = b.apply_with(Op::bit_and, b.apply_with(Op::add, low, 0x7ff), 0x800);
  const Id gathered = b.apply(Op::bit_or, {b.apply(Op::sub, {x, low}), sticky});
  const Id size = b.cast(b.apply(Op::abs, {x}), u64);
  return b.cast(b.apply(Op::select, {b.apply_with(Op::lt, size, int64_t{1} << 53), x, gathered}),
                to);
}

Id expand_for_cpu(Builder& b, Node node) {
  const auto reciprocal = [&](Id value) { return b.apply(Op::div, {b.like(value, 1), value}); };
  switch (node.op) {
    case Op::fast_exp2: return expand_fast_exp2(b, node);
    case Op::fast_log2: return b.apply(Op::log2, node.operands);
    case Op::fast_reciprocal: return reciprocal(node.operands[0]);
    case Op::fast_rsqrt: return reciprocal(b.apply(Op::sqrt, node.operands));
    default: return b.add(std::move(node));
  }
}

}  // namespace

Function expand_ops(const Function& function, const Target& target) {
  return rewrite_nodes(function, [&](Builder& b, Node node) {
    if (node.op == Op::locate) return node.operands[0];
    const bool is_whole = is_integer(node.type.dtype);
    if ((node.op == Op::div || node.op == Op::rem) && is_whole) return guard_division(b, node);
    if (node.op == Op::shl || node.op == Op::shr) return mask_shift(b, node);
    if (target.language != SourceLanguage::cuda) {
      if (node.op == Op::byte_permute) return expand_byte_permute(b, node);
      if (node.op == Op::match) return expand_match(b, node);
      if (target.byte_unit == ByteUnit::none) {
        if (node.op == Op::dot4) return expand_dot4(b, node);
        if (node.op == Op::look_up_bytes) return look_up_by_shifts(b, node);
      }
    } else if (node.op == Op::look_up_bytes) {
      return look_up_by_permutes(b, node);
    }
    if (node.op == Op::cast && !target.simt && target.vector_bytes == 16)
      return expand_narrowing_cast(b, std::move(node));
    if (target.language == SourceLanguage::llvm) return expand_for_cpu(b, std::move(node));
    if (target.language == SourceLanguage::metal) {
      if (node.op == Op::prefetch) return no_id;
      if (is_shuffle(node.op)) return expand_shuffle_for_metal(b, std::move(node));
    }
    // GPUs reduce 32-bit integers in one instruction.
    if (node.op == Op::subgroup_reduce && !(is_whole && node.type.bytes() == 4)) {
      return reduce_by_shuffles(b, node);
    }
    return b.add(std::move(node));
  });
}

}  // namespace lanewise::ir
