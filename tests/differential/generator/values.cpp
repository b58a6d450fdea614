// The values that expressions start from, and the hash that they end in.

#include "differential/generator/generator.h"

namespace lanewise::differential {
namespace {

/// The best match among a few of the values and variables in scope.
Val recall(Generator& g, const Want& want) {
  std::optional<Val> best;
  int best_score = -1;
  const auto consider = [&](const auto& candidate, Agreement agreement) {
    const int score = (candidate.dtype() == want.dtype ? 2 : 0) +
                      (agreement == want.agreement ? 3 : 0) +
                      (candidate.width() == want.width ? 1 : 0);
    if (agreement > want.agreement || score <= best_score) return;
    best_score = score;
    best.emplace(candidate);
  };
  for (int tries = 0; tries < 5 || !best; ++tries) {
    if (!g.variables.empty() && g.dice.one_in(3)) {
      const Variable& variable = g.variables[g.dice.below(std::ssize(g.variables))];
      consider(variable.slot, variable.agreement);
    } else {
      const Known known = g.dice.pick(g.values);
      consider(known.value, known.agreement);
    }
  }
  return *best;
}

Val converted(const Val& value, DType dtype) {
  // Nearly every number would be true.
  if (dtype == boolean && value.dtype() != boolean) return (defined_bits(value) & 1) != 0;
  return cast(value, dtype);
}

}  // namespace

Agreement any_agreement(Generator& g, Agreement weakest) {
  using enum Agreement;
  return std::min(g.dice.pick({group, group, subgroup, none, none}), weakest);
}

Want any_want(Generator& g, Agreement agreement) {
  const DType dtype =
      g.dice.one_in(6) ? any_dtype(g.dice, g.plan.features) : g.dice.pick(g.plan.dtypes);
  return {dtype, g.dice.pick(g.plan.widths), agreement, g.dice.between(1, 2)};
}

Val constant(Generator& g, DType dtype, Bits bits) {
  const DType word = unsigned_of_size(size_of(dtype));
  const Val plain(word, wrapped(dtype, bits));
  const Val number = g.hidden_zero ? plain ^ cast(*g.hidden_zero, word) : plain;
  return dtype == boolean ? number != 0 : bitcast(number, dtype);
}

Val any_constant(Generator& g, const Want& want) {
  const auto element = [&] {
    if (g.dice.one_in(2)) return constant(g, want.dtype, any_element(g.dice, want.dtype));
    // These invite folding.
    if (!is_float(want.dtype)) return constant(g, want.dtype, g.dice.pick({0, 1, -1, 2, 4, 32}));
    return constant(g, want.dtype, nearest(want.dtype, g.dice.pick({0.0, -0.0, 1.0, -1.0, 2.0})));
  };
  if (want.width > 8 || !g.dice.one_in(3)) return splat(element(), want.width);
  std::vector<Val> elements;
  for (int i = 0; i < want.width; ++i) elements.push_back(element());
  return pack(elements);
}

Val veiled(const Generator& g, const Val& value) {
  return g.hidden_zero ? Var(value).get() : value;
}

Val leaf(Generator& g, const Want& want) {
  return g.dice.one_in(6) ? any_constant(g, want) : fitted(g, recall(g, want), want);
}

Val fitted(Generator& g, const Val& value, const Want& want) {
  if (value.width() == want.width) return converted(veiled(g, value), want.dtype);
  std::vector<int> picks(want.width);
  for (int& pick : picks) pick = g.dice.below(value.width());
  return converted(swizzle(veiled(g, value), picks), want.dtype);
}

Val defined_bits(const Val& value) {
  if (value.dtype() == boolean) return cast(value, u8);
  const Val bits = bitcast(value, unsigned_of_size(size_of(value.dtype())));
  return is_float(value.dtype()) ? select(is_nan(value), 0x7e57, bits) : bits;
}

void observe(Generator& g, const Val& value) {
  const Val bits = defined_bits(value);
  const Val low = cast(bits, u32);
  const Val word = bits.dtype() == u64 ? low + cast(bits >> 32, u32) * 3 : low;
  Var& digest = *std::ranges::find(g.digests, value.width(), &Var::width);
  // Each step is one to one, so a single wrong value always shows.
  const Val before = digest;
  digest = (before ^ (before >> 15)) * 0x2c1b3c6d + word;
}

void store_digests(Generator& g) {
  const Val thread = flat_group_id() * group_size() + thread_id();
  for (size_t i = 0; i < g.digests.size(); ++i) {
    g.digest_views[i].store(thread * g.digests[i].width(), g.digests[i]);
  }
}

}  // namespace lanewise::differential
