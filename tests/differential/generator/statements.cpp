// Chooses what comes next in a block.

#include "differential/generator/generator.h"

namespace lanewise::differential {
namespace {

constexpr int max_nesting = 4;

void name_value(Generator& g, const Val& value, Agreement agreement) {
  // A value that is not observed here is dead, or lives until a later statement needs it.
  if (!g.dice.one_in(8)) observe(g, value);
  g.values.push_back({value, agreement});
}

/// A value for a variable. Those that are linear in the lane are the hardest to analyse.
Val value_to_keep(Generator& g, const Want& want) {
  const bool is_index = is_integer(want.dtype) && want.width == 1 && g.dice.one_in(2);
  return is_index ? index_like(g, want, 1) : expression(g, want);
}

void declare_variable(Generator& g) {
  const Agreement agreement = std::max(any_agreement(g), g.control());
  const Want want = g.dice.one_in(3) ? Want{.depth = 1} : any_want(g, agreement);
  const Val first = value_to_keep(g, want.agreed(any_agreement(g, agreement)));
  g.variables.emplace_back(first, g.dice.one_in(2) ? Agreement::none : agreement);
}

void assign(Generator& g) {
  std::vector<Variable*> writable;
  for (Variable& variable : g.variables) {
    if (variable.agreement >= g.control()) writable.push_back(&variable);
  }
  if (writable.empty()) return declare_variable(g);
  Variable& variable = *g.dice.pick(writable);
  const Want want{variable.slot.dtype(), variable.slot.width(),
                  any_agreement(g, variable.agreement), 1};
  const Val before = variable.slot;
  const Val value = value_to_keep(g, want);
  const bool accumulates = want.dtype != boolean && g.dice.one_in(2);
  variable.slot = accumulates ? before + value : value;
  if (g.dice.one_in(4)) g.values.push_back({before, variable.agreement});
}

void plain_statement(Generator& g) {
  const Want want = any_want(g, g.dice.one_in(2) ? Agreement::none : any_agreement(g));
  switch (g.dice.below(20)) {
    case 0: return declare_variable(g);
    case 1:
    case 2:
    case 3: return assign(g);
    case 4:
    case 5:
    case 6: return name_value(g, load_any(g, want), want.agreement);
    case 7: return store_owned(g);
    case 8: return declare_owned_array(g);
    case 9: return update_atomically(g);
    case 10:
    case 11: return exchange(g);
    case 12: return name_value(g, index_like(g, want.as(i32), 1), want.agreement);
    default: return name_value(g, expression(g, want), want.agreement);
  }
}

void statement(Generator& g) {
  ++g.statements_made;
  if (!g.loops.empty() && g.dice.one_in(6)) return maybe_break(g);
  if (g.dice.one_in(g.nesting == 0 ? 30 : 12)) return maybe_return(g);
  if (g.nesting == max_nesting || !g.dice.one_in(3)) return plain_statement(g);
  switch (g.dice.below(8)) {
    case 0: return block(g, 3);  // Its arrays are done with, so later ones may take their place.
    case 1:
    case 2: return counted_loop(g);
    case 3: return open_loop(g);
    default: return branch(g);
  }
}

}  // namespace

void block(Generator& g, int count) {
  const size_t values = g.values.size();
  const size_t variables = g.variables.size();
  const size_t arrays = g.arrays.size();
  for (int i = 0; i < count && g.statements_made < g.statements_allowed; ++i) statement(g);

  while (g.values.size() > values) g.values.pop_back();
  for (; g.variables.size() > variables; g.variables.pop_back()) {
    observe(g, g.variables.back().slot);
  }
  for (; g.arrays.size() > arrays; g.arrays.pop_back()) {
    if (g.arrays.back().role == Role::owned) observe_contents(g, g.arrays.back());
  }
}

}  // namespace lanewise::differential
