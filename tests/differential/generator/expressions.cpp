// Arithmetic, conversions and moves within a vector.

#include "differential/generator/generator.h"

namespace lanewise::differential {
namespace {

using Unary = Val (*)(const Operand&);
using Binary = Val (*)(const Operand&, const Operand&);

Val apply(Generator& g, const Want& want, std::initializer_list<Unary> ops) {
  const Unary op = g.dice.pick(ops);
  return op(expression(g, want));
}

Val apply(Generator& g, const Want& want, std::initializer_list<Binary> ops) {
  const Binary op = g.dice.pick(ops);
  const Val a = expression(g, want);
  if (g.dice.one_in(20)) return op(a, a);
  if (g.dice.one_in(4)) return op(a, any_constant(g, want));
  const Val b = expression(g, g.dice.one_in(6) ? want.wide(1) : want);
  return op(a, b);
}

DType any_number_dtype(Generator& g) {
  const DType dtype = any_want(g, Agreement::none).dtype;
  return dtype == boolean ? i32 : dtype;
}

Val logic(Generator& g, const Want& want) {
  switch (g.dice.below(8)) {
    case 0: return apply(g, want, {Unary{operator!}});
    case 1:
    case 2: return apply(g, want, {Binary{operator&}, operator|, operator^, operator==, operator!=});
    case 3: return is_nan(expression(g, want.as(any_number_dtype(g))));
    default: break;
  }
  return apply(g, want.as(any_number_dtype(g)),
               {Binary{operator==}, operator!=, operator<, operator<=, operator>, operator>=});
}

Val float_arithmetic(Generator& g, const Want& want) {
  if (g.dice.one_in(3)) {
    return apply(g, want, {Unary{operator-}, abs, sqrt, rsqrt, floor, ceil, trunc, round});
  }
  if (!g.dice.one_in(5)) {
    return apply(g, want, {Binary{operator+}, operator-, operator*, operator/, min, max});
  }
  const std::array in{expression(g, want), expression(g, want), leaf(g, want)};
  return g.dice.one_in(2) ? fma(in[0], in[1], in[2]) : in[0] * in[1] + in[2];
}

Val bit_field(Generator& g, const Want& want) {
  const int count = g.dice.between(1, bits_of(want.dtype));
  const Val first = constant(g, i32, g.dice.between(0, bits_of(want.dtype) - count));
  const Val x = expression(g, want);
  if (g.dice.one_in(2)) return extract_bits(x, first, constant(g, i32, count));
  const Val field = leaf(g, want);
  return insert_bits(x, field, first, constant(g, i32, count));
}

Val word_arithmetic(Generator& g, const Want& want) {
  if (want.dtype == u32 && g.dice.one_in(3)) {
    const std::array in{expression(g, want), leaf(g, want), leaf(g, want)};
    if (g.dice.one_in(2)) return byte_permute(in[0], in[1], in[2]);
    std::array<uint8_t, 16> table{};
    const int limit = g.dice.pick({128, 256});
    for (uint8_t& entry : table) entry = g.dice.below(limit);
    return look_up_bytes(g.dice.one_in(2) ? in[0] : in[0] >> 4, table);
  }
  if (want.dtype == i32 && want.width <= 8 && g.dice.one_in(4)) {
    const auto bytes = [&] {
      const DType dtype = g.dice.pick({i8, u8});
      return bitcast(expression(g, want), dtype);
    };
    const std::array in{bytes(), bytes(), leaf(g, want)};
    return dot4(in[0], in[1], in[2]);
  }
  if (g.dice.one_in(3)) return apply(g, want, {Binary{mul_high}});
  return apply(g, want, {Unary{popcount}, leading_zeros, trailing_zeros, reverse_bits});
}

Val integer_arithmetic(Generator& g, const Want& want) {
  if (size_of(want.dtype) >= 4 && g.dice.one_in(5)) return word_arithmetic(g, want);
  switch (g.dice.below(12)) {
    case 0: return bit_field(g, want);
    case 1: return apply(g, want, {Unary{operator-}, operator~, abs});
    case 2:
    case 3: return apply(g, want, {Binary{operator<<}, operator>>, operator>>, rotate_left});
    case 4:
    case 5: return apply(g, want, {Binary{operator/}, operator%});
    case 6:
    case 7: return cast(algebra(g, leaf(g, want), want.agreement, 3), want.dtype);
    case 8:
    case 9: return apply(g, want, {Binary{operator&}, operator|, operator^, min, max});
    default: return apply(g, want, {Binary{operator+}, operator-, operator*});
  }
}

Val reinterpreted(Generator& g, const Want& want) {
  const int bytes = want.width * size_of(want.dtype);
  DType from = any_number_dtype(g);
  const int most = std::max(8, want.width);
  if (bytes % size_of(from) != 0 || bytes / size_of(from) > most) {
    from = signed_of_size(size_of(want.dtype));
  }
  const Val source = expression(g, want.as(from).wide(bytes / size_of(from)));
  return bitcast(is_float(from) ? defined_bits(source) : source, want.dtype);
}

Val rearranged(Generator& g, const Want& want) {
  if (want.width > 1 && g.dice.one_in(2)) {
    const int split = g.dice.between(1, want.width - 1);
    return pack({expression(g, want.wide(split)), expression(g, want.wide(want.width - split))});
  }
  const Val source = expression(g, want.wide(g.dice.pick(g.plan.widths)));
  if (g.dice.one_in(4)) return fitted(g, fitted(g, source, want.wide(5)), want);
  if (want.width == 1 && g.dice.one_in(2)) return reduce(source, any_combine(g.dice, want.dtype));
  const Val longer = source.width() < 8 ? pack({source, leaf(g, want.wide(2))}) : source;
  if (longer.width() < want.width || g.dice.one_in(2)) return fitted(g, longer, want);
  return subvector(longer, g.dice.between(0, longer.width() - want.width), want.width);
}

Val selected(Generator& g, const Want& want) {
  const Val chooses = g.dice.one_in(2) ? condition(g, want) : expression(g, want.as(boolean));
  const Val if_true = expression(g, want);
  return select(chooses, if_true, leaf(g, want));
}

/// The depth is that of the operands.
Val operation(Generator& g, const Want& want) {
  const bool is_together = g.control() != Agreement::none;
  switch (g.dice.below(18)) {
    case 0: return selected(g, want);
    case 1:
    case 2: return cast(expression(g, want.as(any_dtype(g.dice, g.plan.features))), want.dtype);
    case 3: return want.dtype == boolean ? logic(g, want) : reinterpreted(g, want);
    case 4:
    case 5: return rearranged(g, want);
    case 6: return load_any(g, want);
    case 7:
    case 8:
      if (is_together && want.width <= 4) return across_lanes(g, want);
      break;
    case 9:
      if (is_integer(want.dtype)) return fitted(g, index_like(g, want, 1), want);
      break;
    default: break;
  }
  if (want.dtype == boolean) return logic(g, want);
  return is_float(want.dtype) ? float_arithmetic(g, want) : integer_arithmetic(g, want);
}

}  // namespace

Val expression(Generator& g, Want want) {
  if (g.dice.one_in(8)) want.agreement = any_agreement(g, want.agreement);
  if (want.depth == 0) return veiled(g, leaf(g, want));
  --want.depth;
  return veiled(g, operation(g, want));
}

}  // namespace lanewise::differential
