// Branches, loops and exits.

#include "differential/generator/generator.h"

namespace lanewise::differential {
namespace {

/// A nested block that the threads of `agreement` enter together.
void nested_block(Generator& g, Agreement agreement) {
  const Agreement outer = g.branches;
  g.branches = std::max(outer, agreement);
  ++g.nesting;
  block(g, g.dice.between(1, 4));
  // The hash counts the visits, so even an empty block shows who finished it.
  if (g.dice.one_in(2)) observe(g, Val(g.statements_made));
  --g.nesting;
  g.branches = outer;
}

/// The label of a loop covers its exits too, so it is chosen before they are.
void loop_body(Generator& g, Agreement agreement, const Val& counter, Agreement of_counter) {
  g.loops.push_back(std::max(agreement, g.control()));
  g.values.push_back({counter, of_counter, /*is_index=*/true});
  nested_block(g, g.loops.back());
  g.values.pop_back();
  g.loops.pop_back();
}

Val rare_condition(Generator& g, Agreement agreement) {
  const Val first = condition(g, {.agreement = agreement, .depth = 1});
  if (g.nesting > 1 && g.dice.one_in(2)) return first;
  return first & condition(g, {.agreement = agreement, .depth = 0});
}

struct Bounds {
  Val start;
  Val stop;
  Val step;
};

/// Bounds for at most four rounds, in which each thread takes its share.
Bounds strided_bounds(Generator& g, DType dtype) {
  const int stop = g.dice.between(1, 3 * g.plan.shape.threads + 1);
  const Val step = group_size() + (g.dice.one_in(3) ? lane_id() : Val(g.dice.pick({0, 0, 3})));
  return {cast(thread_id(), dtype), constant(g, dtype, stop), cast(step, dtype)};
}

/// Bounds for at most five rounds, near zero or near a limit of the dtype.
Bounds short_bounds(Generator& g, DType dtype, Agreement of_counter, Agreement of_stop) {
  const Bits sign = Bits{1} << (bits_of(dtype) - 1);
  const Bits origin = is_signed_integer(dtype)
                          ? g.dice.pick<Bits>({0, 0, ~Bits{2}, sign - 16, sign + 8})
                          : g.dice.pick<Bits>({0, 0, sign - 2, ~Bits{15}});
  const auto near = [&](int offset, Agreement agreement) {
    const Val base = constant(g, dtype, origin + offset);
    return g.dice.one_in(3) ? base : base + number_below(g, {dtype, 1, agreement, 0}, 3);
  };
  const bool counts_down = is_signed_integer(dtype) && g.dice.one_in(3);
  const int length = g.dice.between(1, 3);
  const Val start = near(counts_down ? length : 0, of_counter);
  const Val stop = near(counts_down ? 0 : length, of_stop);
  // Only a step that the trace knows can count down.
  if (counts_down) return {start, stop, Val(dtype, g.dice.pick({-1, -1, -2}))};
  if (g.dice.one_in(3)) return {start, stop, number_below(g, {dtype, 1, of_counter, 0}, 2) + 1};
  return {start, stop, constant(g, dtype, g.dice.pick({1, 1, 2}))};
}

}  // namespace

void branch(Generator& g) {
  const Agreement agreement = any_agreement(g);
  const auto body = [&] { nested_block(g, agreement); };
  Branch taken = when(condition(g, {.agreement = agreement, .depth = 1}), body);
  if (g.dice.one_in(2)) std::move(taken).otherwise(body);
}

void counted_loop(Generator& g) {
  const Agreement agreement = any_agreement(g);
  const DType dtype = g.dice.pick({i32, i32, i32, u32, i64, u64});
  const bool is_strided = agreement == Agreement::none && g.dice.one_in(2);
  const Agreement of_counter = is_strided ? agreement : any_agreement(g, agreement);
  const Agreement of_stop = any_agreement(g, agreement);
  const Bounds bounds =
      is_strided ? strided_bounds(g, dtype) : short_bounds(g, dtype, of_counter, of_stop);
  const int unroll = g.dice.pick({0, 0, 1, 2});
  for (const Val counter : range(bounds.start, bounds.stop, bounds.step).unrolled(unroll)) {
    if (g.dice.one_in(2)) is_strided ? observe_index(g, counter) : observe(g, counter);
    loop_body(g, agreement, counter, of_counter);
  }
}

void open_loop(Generator& g) {
  const Agreement agreement = any_agreement(g);
  const Val rounds = number_below(g, {i32, 1, any_agreement(g, agreement), 0}, 4);
  Var begun = Val(0);
  const auto body = [&] {
    begun += 1;
    loop_body(g, agreement, begun, agreement);
  };
  if (g.dice.one_in(2)) {
    loop_while([&] { return begun < rounds; }, body);
  } else {
    loop([&] {
      body();
      break_if(begun >= rounds);
    });
  }
  observe(g, begun);
}

void maybe_break(Generator& g) {
  if (g.loops.empty() || g.control() > g.loops.back()) return;
  break_if(rare_condition(g, g.dice.one_in(2) ? g.loops.back() : any_agreement(g, g.loops.back())));
}

void maybe_return(Generator& g) {
  // No barrier or shuffle can follow a return that only some threads take, so those come late.
  const bool is_late = 3 * g.statements_made > g.plan.statements;
  Agreement weakest = is_late ? Agreement::none : Agreement::group;
  if (!g.loops.empty()) weakest = std::min(weakest, g.loops.front());
  if (g.control() > weakest) return;
  const Agreement agreement = any_agreement(g, weakest);
  const Val leaves = rare_condition(g, agreement);
  store_digests(g);
  return_if(leaves);
  observe(g, Val(g.statements_made));
  g.returns = std::max(g.control(), agreement);
}

}  // namespace lanewise::differential
