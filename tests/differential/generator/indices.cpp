// Integers and conditions made from ids. A compiler reasons about these: which lanes agree, how
// far apart their addresses are, and which cannot be negative.

#include "differential/generator/generator.h"

namespace lanewise::differential {
namespace {

Val group_value(Generator& g) {
  switch (g.dice.below(5)) {
    case 0: return group_size();
    case 1: return group_count(g.dice.below(3));
    case 2: return g.dice.pick(g.arrays).view.extent(-1);
    default: return group_id(g.dice.below(3));
  }
}

Val subgroup_value(Generator& g) {
  switch (g.dice.below(5)) {
    case 0: return thread_id() / constant(g, i32, g.dice.pick({32, 64}));
    case 1: return thread_id() & constant(g, i32, -32);
    case 2: return thread_id() - lane_id();
    default: return subgroup_id();
  }
}

Val any_id(Generator& g, Agreement agreement) {
  if (agreement == Agreement::group) return group_value(g);
  if (agreement == Agreement::subgroup) return subgroup_value(g);
  if (g.dice.one_in(4)) return global_id();
  return g.dice.one_in(3) ? lane_id() : thread_id();
}

/// One more operation, with operands on both sides of the limits in the compiler's rules.
Val perturbed(Generator& g, const Val& x, const Want& want) {
  const auto number = [&](std::initializer_list<int> choices) {
    return constant(g, x.dtype(), g.dice.pick(choices));
  };
  switch (g.dice.below(14)) {
    case 0:
    case 1: return x + number({1, -1, 3, -7, 16, 32, -32, 64});
    case 2: return number({0, 31, 32, 70}) - x;
    case 3: return x * number({2, 3, -1, 32, 1 << 17});
    case 4: return x << number({1, 2, 5, 31, 33});
    case 5: return x >> number({1, 4, 5, 6, 32, 37});
    case 6: return x & number({15, 31, 63, 95, -16, -32, 32, 48, -2});
    case 7: return x / number({2, 3, 16, 32});
    case 8: return x % number({4, 16, 32, 33, 64});
    case 9: return x ^ number({1, 31, 32});
    case 10: return cast(x, g.dice.pick({i32, u32, i64, u64, i8, u8, i16, u16}));
    case 11: return x - cast(any_id(g, any_agreement(g, want.agreement)), x.dtype());
    default: return x + cast(any_id(g, any_agreement(g, want.agreement)), x.dtype());
  }
}

/// The same number, by way of another type in which it lies near a point where that type wraps.
Val detoured(Generator& g, const Val& x) {
  const DType narrow = g.dice.pick({u32, u32, i32, u8, i16});
  const DType wide = g.dice.pick({i64, u64, i32});
  const Bits lowest = is_signed_integer(narrow) ? Bits{1} << (bits_of(narrow) - 1) : 0;
  const Val moved = cast(x, narrow) + constant(g, narrow, lowest - g.dice.between(1, 40));
  return cast(moved, wide) - cast(constant(g, narrow, lowest), wide);
}

}  // namespace

Val index_like(Generator& g, const Want& want, int lane_step) {
  const Want scalar = want.wide(1).shallow();
  const DType dtype = g.dice.one_in(3) ? want.dtype : g.dice.pick({i32, i32, u32, i64});
  std::vector<Val> steps{g.dice.one_in(4) ? leaf(g, scalar.as(i32))
                                          : cast(any_id(g, want.agreement), dtype)};
  for (int i = g.dice.pick({0, 1, 1, 2, 3}); i > 0; --i) {
    steps.push_back(perturbed(g, steps.back(), scalar));
  }
  if (g.dice.one_in(8)) steps.push_back(detoured(g, steps.back()));
  return cast(steps.back(), want.dtype) * constant(g, want.dtype, lane_step);
}

Val condition(Generator& g, const Want& want) {
  if (g.dice.one_in(25)) return constant(g, boolean, g.dice.below(2));
  if (g.dice.one_in(3)) return expression(g, want.scalar(boolean));
  const Val id = any_id(g, want.agreement);
  if (g.dice.one_in(3)) {
    const int limit = want.agreement == Agreement::none ? g.dice.pick({1, 5, 17, 32, 40}) : 1;
    return g.dice.one_in(2) ? id < limit : id >= limit;
  }
  // A counter or a variable makes it change from one round of a loop to the next.
  const Val mixed = cast(id, i32) + leaf(g, want.scalar(i32));
  return (mixed & g.dice.pick({1, 1, 2, 3})) != 0;
}

Val number_below(Generator& g, const Want& want, const Operand& limit) {
  const Val source =
      g.dice.one_in(2) ? index_like(g, want.as(i32), 1) : expression(g, want.scalar(i32));
  return cast(cast(source, u32) % cast(limit, u32), want.dtype);
}

Val flat_group_id() {
  return (group_id(2) * group_count(1) + group_id(1)) * group_count(0) + group_id(0);
}

}  // namespace lanewise::differential
