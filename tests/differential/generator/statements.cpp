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

void compute(Generator& g) {
  const Want want = any_want(g, g.dice.one_in(3) ? any_agreement(g) : Agreement::none);
  name_value(g, expression(g, want), want.agreement);
}

void load(Generator& g) {
  const Want want = any_want(g, g.dice.one_in(3) ? any_agreement(g) : Agreement::none);
  name_value(g, load_any(g, want), want.agreement);
}

void name_index(Generator& g) {
  const Agreement agreement = g.dice.one_in(4) ? any_agreement(g) : Agreement::none;
  const Val index = index_like(g, {g.dice.pick({i32, g.plan.index_type}), 1, agreement, 0}, 1);
  observe_index(g, index);
  g.values.push_back({index, agreement, /*is_index=*/true});
}

void declare_variable(Generator& g) {
  const Agreement agreement = std::max(any_agreement(g), g.control());
  const Want want = any_want(g, any_agreement(g, agreement));
  const Val first = expression(g, want);
  g.variables.emplace_back(first, g.dice.one_in(2) ? Agreement::none : agreement, false);
}

/// A variable that is likely to take two values that are linear in different ways.
void declare_index(Generator& g) {
  Var& slot = g.variables.emplace_back(linear_index(g), Agreement::none, /*indexes=*/true).slot;
  if (g.dice.one_in(4)) return;
  const Val next = linear_index(g);
  when(condition(g, {.agreement = any_agreement(g), .depth = 0}), [&] { slot = next; });
  observe_index(g, slot);
}

Val next_value(Generator& g, const Variable& variable, const Val& before) {
  const Want want{before.dtype(), before.width(), any_agreement(g, variable.agreement), 1};
  if (variable.is_index && g.dice.one_in(2)) return before + g.dice.pick({1, 5, -3, 32});
  // What one variable takes from another may reach it only in a later round of a loop.
  const Variable& other = g.variables[g.dice.below(std::ssize(g.variables))];
  if (other.agreement <= variable.agreement && &other != &variable && g.dice.one_in(3)) {
    return fitted(g, other.slot, want);
  }
  const Val value = variable.is_index ? index_like(g, want, 1) : expression(g, want);
  return want.dtype != boolean && g.dice.one_in(2) ? before + value : value;
}

void assign(Generator& g) {
  std::vector<Variable*> writable;
  for (Variable& variable : g.variables) {
    if (variable.agreement >= g.control()) writable.push_back(&variable);
  }
  if (writable.empty()) return declare_variable(g);
  Variable& variable = *g.dice.pick(writable);
  const Val before = variable.slot;
  variable.slot = next_value(g, variable, before);
  if (!g.dice.one_in(3)) return;
  variable.is_index ? observe_index(g, before) : name_value(g, before, variable.agreement);
}

/// It protects nothing, but values and variables must outlive it.
void idle_barrier(Generator& g) {
  if (g.control() == Agreement::group) barrier();
}

/// Its arrays are done with afterwards, so later ones may take their place.
void short_block(Generator& g) { block(g, 3); }

using Statement = void (*)(Generator&);

Statement any_statement(Dice& dice, Theme theme) {
  switch (dice.one_in(4) ? Theme::everything : theme) {
    case Theme::arithmetic: return compute;
    case Theme::indices:
      return dice.pick<Statement>({name_index, name_index, load, declare_index, declare_index,
                                   assign, assign, branch, counted_loop});
    case Theme::memory:
      return dice.pick<Statement>({load, load, store_owned, store_owned, declare_owned_array,
                                   update_atomically, exchange, exchange, short_block, branch});
    case Theme::control:
      return dice.pick<Statement>({branch, branch, branch, counted_loop, open_loop, maybe_break,
                                   maybe_break, maybe_return, maybe_return, assign, idle_barrier});
    case Theme::everything: break;
  }
  if (dice.one_in(4)) return dice.pick<Statement>({branch, branch, counted_loop, open_loop});
  if (dice.one_in(3)) return compute;
  return dice.pick<Statement>({load, name_index, declare_variable, declare_index, assign, assign,
                               store_owned, declare_owned_array, update_atomically, exchange,
                               exchange, maybe_break, maybe_return});
}

void statement(Generator& g) {
  ++g.statements_made;
  const Statement chosen = any_statement(g.dice, g.plan.theme);
  const bool nests = chosen == branch || chosen == counted_loop || chosen == open_loop;
  nests&& g.nesting == max_nesting ? maybe_return(g) : chosen(g);
}

}  // namespace

void block(Generator& g, int count) {
  const size_t values = g.values.size();
  const size_t variables = g.variables.size();
  const size_t arrays = g.arrays.size();
  for (int i = 0; i < count && g.statements_made < g.statements_allowed; ++i) statement(g);

  while (g.values.size() > values) g.values.pop_back();
  for (; g.variables.size() > variables; g.variables.pop_back()) {
    const Variable& last = g.variables.back();
    last.is_index ? observe_index(g, last.slot) : observe(g, last.slot);
  }
  for (; g.arrays.size() > arrays; g.arrays.pop_back()) {
    if (g.arrays.back().role == Role::owned) observe_contents(g, g.arrays.back());
  }
}

}  // namespace lanewise::differential
