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

/// An id, or something in scope that was made from one.
Val index_source(Generator& g, const Want& want) {
  std::vector<Val> made;
  for (const Known& known : g.values) {
    if (known.is_index && known.agreement <= want.agreement) made.push_back(known.value);
  }
  for (const Variable& variable : g.variables) {
    if (variable.is_index && variable.agreement <= want.agreement) made.push_back(variable.slot);
  }
  if (!made.empty() && g.dice.one_in(3)) return g.dice.pick(made);
  if (g.dice.one_in(8)) return leaf(g, want.scalar(i32));
  const DType dtype = g.dice.one_in(3) ? want.dtype : g.dice.pick({i32, i32, u32, i64});
  return cast(any_id(g, want.agreement), dtype);
}

Val any_of(Generator& g, const Val& like, std::initializer_list<int> numbers) {
  return constant(g, like.dtype(), g.dice.pick(numbers));
}

/// One more operation, after which a value that is linear in the lane still is.
Val linear_step(Generator& g, const Val& x, Agreement agreement) {
  const auto id = [&] { return cast(any_id(g, any_agreement(g, agreement)), x.dtype()); };
  switch (g.dice.below(10)) {
    case 0: return any_of(g, x, {0, 31, 32, 70}) - x;
    case 1: return x * any_of(g, x, {2, 3, -1, 32, 1 << 17});
    case 2: return x << any_of(g, x, {1, 2, 5, 31, 33});
    case 3: return cast(x, g.dice.pick({i32, u32, i64, u64}));
    case 4: return x + id();
    case 5: return x - id();
    case 6: return id() - x;
    default: return x + any_of(g, x, {1, -1, 3, -7, 16, 32, -32, 64});
  }
}

/// One more operation, with constants on both sides of the limits in the compiler's rules.
Val cutting_step(Generator& g, const Val& x) {
  switch (g.dice.below(10)) {
    case 0:
    case 1: return x >> any_of(g, x, {1, 4, 4, 5, 5, 6, 32, 37});
    case 2:
    case 3:
    case 4: return x & any_of(g, x, {15, 31, 63, 95, 32, 48, -2, -16, -16, -32, -32});
    case 5:
    case 6: return x / any_of(g, x, {2, 3, 16, 32});
    case 7: return x % any_of(g, x, {4, 16, 32, 33, 64});
    case 8: return x ^ any_of(g, x, {1, 31, 32});
    default: return cast(x, g.dice.pick({i8, u8, i16, u16}));
  }
}

/// A nearby number, by way of a type that wraps between the lanes of a subgroup.
Val detoured(Generator& g, const Val& x, DType wide) {
  const DType narrow = g.dice.pick({u32, u32, i32, i32, u8, i16});
  const Bits lowest = is_signed_integer(narrow) ? Bits{1} << (bits_of(narrow) - 1) : 0;
  const Val moved = cast(x, narrow) + constant(g, narrow, lowest - g.dice.between(1, 20));
  return cast(moved, wide) - cast(constant(g, narrow, lowest), wide);
}

}  // namespace

Val algebra(Generator& g, const Val& x, Agreement agreement, int steps) {
  if (steps == 0) return x;
  const Val next = g.dice.one_in(2) ? linear_step(g, x, agreement) : cutting_step(g, x);
  return algebra(g, veiled(g, next), agreement, steps - 1);
}

Val linear_index(Generator& g) {
  const Val id = cast(any_id(g, Agreement::none), i32);
  return g.dice.one_in(3) ? id : cast(linear_step(g, id, Agreement::none), i32);
}

Val index_like(Generator& g, const Want& want, int lane_step) {
  const Val source = index_source(g, want);
  const Val moved = g.dice.one_in(3) ? linear_step(g, source, want.agreement) : source;
  const Val index = g.dice.one_in(8) ? detoured(g, moved, g.dice.pick({i64, u64, i32}))
                                     : algebra(g, moved, want.agreement, g.dice.pick({0, 0, 1, 2}));
  return cast(index, want.dtype) * constant(g, want.dtype, lane_step);
}

void observe_index(Generator& g, const Val& index) {
  const View row = g.arrays[0].view.row(0);
  const Val position = g.dice.one_in(3) ? detoured(g, index, g.plan.index_type)
                                        : to_index(index) + g.dice.pick({0, 0, 31});
  const Val loaded = row.load(position, {.mask = (position >= 0) & (position < row.size())});
  const Val high_bits = index >> g.dice.pick({4, 5, 5});
  observe(g, loaded + cast(high_bits, i32) * 3 + cast(cutting_step(g, index), i32));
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
