// One strip of weights times a few tokens. A thread's vectors run across the strip's rows, so a sum
// never crosses a vector, and one broadcast word of activations serves all the rows.
//
// A CPU thread takes the whole strip, for block after block of tokens. A GPU's threads take four
// rows each and spread along K, and their first loads go out while the launch before is finishing.

#include <deque>

#include <fmt/format.h>

#include <lanewise/dsl.h>

#include "base/arithmetic.h"
#include "ops/linear/kernels.h"
#include "ops/linear/output.h"
#include "ops/linear/rounding.h"
#include "ops/linear/tokens.h"
#include "ops/matmul/input_norm.h"
#include "ops/weights/packed_view.h"

namespace lanewise::ops {
namespace {

/// One unit of a thread's rows.
struct Unit {
  Unit(const PackedView& weights, const PackedRows& rows, const Val& wanted)
      : number(min(wanted, weights.units() - 1)),
        shares(rows.load_shares(weights.place_of(wanted))),
        scalings(rows.load_scalings(weights.place_of(wanted))) {}

  Val number;
  std::vector<Share> shares;
  std::vector<Scaling> scalings;
};

/// Integers are summed exactly within each group, and the scales are applied to those sums.
Val add_integers(const Val& sums, const Unit& unit, int zero, const RoundedUnit& x) {
  const int width = sums.width();
  const bool has_halves = unit.scalings.size() == 2;
  Var total = sums;
  for (int group = 0; group < (has_halves ? 2 : 1); ++group) {
    const Val x_sum = x.sum(has_halves ? group : 2);
    Var dot = splat(x_sum * -zero, width);
    for (int share = 0; share < unit_shares; ++share) {
      for (int half = group; half <= (has_halves ? group : 1); ++half) {
        dot = dot4(bitcast(unit.shares[share].quads().at(half), u8),
                   bitcast(splat(x.quad(share, half), width), i8), dot);
      }
    }
    const Scaling scaling = unit.scalings.empty() ? Scaling{Val(1.f)} : unit.scalings[group];
    total = fma(scaling.scale * x.scale(), cast(dot, f32), total);
    if (scaling.offset) total = fma(*scaling.offset, x.scale() * cast(x_sum, f32), total);
  }
  return total;
}

Val add_floats(const Val& sums, const Unit& unit, const View& x) {
  // A CPU can repeat a number across a vector as it loads it.
  const int run = Kernel::current().target().simt ? unit_size : 1;
  std::vector<Val> runs;
  for (int i = 0; i < unit_size; i += run)
    runs.push_back(cast(x.load(unit.number * unit_size + i, {.width = run}), f32));
  Var of_unit = splat(0.f, sums.width());
  for (int share = 0; share < unit_shares; ++share) {
    const std::vector<Val> weights = unit.shares[share].weights(unit.scalings);
    for (int i = 0; i < share_size; ++i) {
      const int column = column_of(share, i);
      of_unit = fma(weights[i], runs[column / run].element(column % run), of_unit);
    }
  }
  return sums + of_unit;
}

class StripProduct {
 public:
  StripProduct(Kernel& k, const StripSpec& spec)
      : s_(spec),
        weights_(k, s_.linear.format),
        source_(s_.rounding == Rounding::before
                    ? k.in("records", i32, {.rank = 2, .alignment = 16})
                    : k.in("x", s_.linear.x.dtype, s_.linear.x.spec(s_.linear.x_rank))),
        pairing_(k, s_.linear),
        output_(k, s_.linear) {
    if (s_.rounding == Rounding::here) records_.emplace(k.dynamic_shared("rounded", i32));
    if (k.variant("norm", s_.norm.has_value())) norm_.emplace(k, *s_.norm);
    output_.result().name_one_row_variants(k);
  }

  void run_alone() const {
    wait_for_earlier_launches();
    const Tokens tokens = find_tokens();
    tokens.for_each_block(s_.tokens, [&](const Val& block) {
      for (const Val skipped : range(0, strip_rows, s_.width).unrolled(1)) {
        const Val first = first_row() + to_index(skipped);
        const PackedRows rows = weights_.rows(tokens.matrix(), first, s_.width);
        const std::vector<View> sources = source_rows(tokens, block);
        std::deque<Var> sums = zeros();
        for (const Val number : range(weights_.units())) {
          if (s_.strips_ahead > 0) later_rows(tokens).prefetch(number, 1, Val(0), 1);
          const Unit unit(weights_, rows, number);
          for (int i = 0; i < s_.tokens; ++i) sums[i] = add(sums[i], unit, sources[i], i);
        }
        const std::optional<Val> bias = output_.load_bias(tokens.matrix(), first, s_.width);
        for (int i = 0; i < s_.tokens; ++i) {
          when(tokens.exists(block + i),
               [&] { output_.store(sums[i], bias, tokens.out_row(block + i), first); });
        }
      }
    });
  }

  void run_together() const {
    const bool knows_matrix = s_.linear.pairing == Pairing::dense;
    if (!knows_matrix) wait_for_earlier_launches();
    const Tokens tokens = find_tokens();
    const Val first = first_row() + to_index(thread_id() % across() * s_.width);
    const PackedRows rows = weights_.rows(tokens.matrix(), first, s_.width, s_.cache);
    const int stretch = along() * s_.in_flight;
    const std::vector<Unit> early = load_stretch(rows, to_index(0));
    if (knows_matrix) wait_for_earlier_launches();

    const std::vector<View> sources = source_rows(tokens, tokens.first());
    const Val token = tokens.first() + to_index(thread_id() / across());
    const Val stores = (thread_id() < s_.tokens * across()) & tokens.exists(token);
    const std::optional<Val> bias = output_.load_bias(tokens.matrix(), first, s_.width, stores);
    const Result::Place place =
        output_.result().place(tokens.out_row(token), first, s_.width, stores);
    const std::optional<View> squares = records_ ? round_into_shared(sources) : std::nullopt;
    std::deque<Var> sums = zeros();
    add_stretch(sums, early, to_index(0), sources);
    for (const Val start : range(stretch, weights_.units(), stretch).unrolled(1))
      add_stretch(sums, load_stretch(rows, start), start, sources);

    const Val totals = sum_over_threads(sums);
    when(stores, [&] {
      const Val scaled =
          squares ? totals * norm_->factor(sum(squares->load(0, {.width = subgroups()}))) : totals;
      output_.result().store(bias ? scaled + *bias : scaled, place);
    });
  }

 private:
  /// The threads across the strip, and those along K.
  int across() const { return strip_rows / s_.width; }
  int along() const { return s_.threads / across(); }
  int subgroups() const { return s_.threads / subgroup_size; }

  static Val first_row() { return to_index(group_id()) * strip_rows; }

  Tokens find_tokens() const {
    return Tokens::of_this_group(pairing_, weights_.matrices(), output_.rows());
  }

  PackedRows later_rows(const Tokens& tokens) const {
    const Val strip = min(to_index(group_id()) + s_.strips_ahead, weights_.strips() - 1);
    return weights_.rows(tokens.matrix(), strip * strip_rows, strip_rows);
  }

  std::deque<Var> zeros() const {
    std::deque<Var> sums;
    for (int i = 0; i < s_.tokens; ++i) sums.emplace_back(splat(0.f, s_.width));
    return sums;
  }

  std::vector<View> source_rows(const Tokens& tokens, const Val& block) const {
    std::vector<View> rows;
    for (int i = 0; i < s_.tokens; ++i) rows.push_back(source_.row(tokens.x_row(block + i)));
    return rows;
  }

  /// With a norm, it gives each subgroup's sum of squares.
  std::optional<View> round_into_shared(const std::vector<View>& sources) const {
    Var own_squares = Val(0.f);
    for (const Val unit : range(to_index(thread_id()), weights_.units(), s_.threads).unrolled(1)) {
      for (int i = 0; i < s_.tokens; ++i) {
        const Val x = load_unit(sources[i], unit);
        for (int j = 0; norm_ && j < unit_size; ++j)
          own_squares = fma(x.element(j), x.element(j), own_squares);
        records_->store((i * weights_.units() + unit) * record_words,
                        round_unit(norm_ ? x * load_unit(norm_->weight, unit) : x));
      }
    }
    barrier();
    if (!norm_) return std::nullopt;
    View squares = Kernel::current().shared("squares", f32, {round_up(subgroups(), 4)});
    squares.store(subgroup_id(), subgroup_reduce(own_squares, Combine::add),
                  {.mask = lane_id() == 0});
    return squares;
  }

  Val add(const Val& sums, const Unit& unit, const View& source, int token) const {
    if (s_.rounding == Rounding::none) return add_floats(sums, unit, source);
    return add_integers(sums, unit, weights_.zero(),
                        records_ ? RoundedUnit(*records_, token * weights_.units() + unit.number)
                                 : RoundedUnit(source, unit.number));
  }

  Val unit_in_stretch(const Val& start, int number) const {
    return start + to_index(thread_id() / across() + number * along());
  }

  std::vector<Unit> load_stretch(const PackedRows& rows, const Val& start) const {
    std::vector<Unit> units;
    for (int i = 0; i < s_.in_flight; ++i)
      units.emplace_back(weights_, rows, unit_in_stretch(start, i));
    return units;
  }

  void add_stretch(std::deque<Var>& sums, const std::vector<Unit>& units, const Val& start,
                   const std::vector<View>& sources) const {
    for (int number = 0; number < s_.in_flight; ++number) {
      const Val exists = unit_in_stretch(start, number) < weights_.units();
      for (int i = 0; i < s_.tokens; ++i)
        sums[i] = select(exists, add(sums[i], units[number], sources[i], i), sums[i]);
    }
  }

  /// The first threads get the totals of their own rows, each `across` of them those of one token.
  Val sum_over_threads(std::deque<Var>& sums) const {
    const int all = s_.tokens * strip_rows;
    const View partials = Kernel::current().shared("partials", f32, {subgroups(), all});
    for (int i = 0; i < s_.tokens; ++i) {
      for (int distance = across(); distance < subgroup_size; distance *= 2)
        sums[i] += shuffle_xor(sums[i], distance);
      partials[subgroup_id()].store(i * strip_rows + lane_id() * s_.width, sums[i],
                                    {.mask = lane_id() < across()});
    }
    barrier();
    Var totals = splat(0.f, s_.width);
    for (int i = 0; i < subgroups(); ++i)
      totals += partials[i].load(thread_id() * s_.width % all, {.width = s_.width});
    return totals;
  }

  const StripSpec& s_;
  PackedView weights_;
  View source_;
  PairingViews pairing_;
  LinearOutput output_;
  std::optional<View> records_;
  std::optional<InputNorm> norm_;
};

void linear_by_strips(Kernel& k, const StripSpec& s) {
  k.index_type(s.linear.index_type);
  k.threads(s.threads);
  const StripProduct product(k, s);
  k.describe_launch(
      fmt::format("Along x, a group for each 16 rows of the weights, for {} tokens{}.", s.tokens,
                  s.threads == 1 ? " at a time" : " or fewer"));
  if (s.rounding == Rounding::here) {
    k.describe_launch(fmt::format(
        "The dynamic array has {} i32 for each 32 of K and each of those.", record_words));
  }
  k.variant("integers", s.rounding != Rounding::none);
  k.variant("rounds", s.rounding == Rounding::here);
  k.variant("indexed", s.linear.pairing == Pairing::indexed);
  k.variant("grouped", s.linear.pairing == Pairing::grouped);
  let_later_launches_start();
  if (k.variant("alone", s.threads == 1)) return product.run_alone();
  product.run_together();
}

}  // namespace

KernelDef strip_kernel(const StripSpec& spec) {
  return define_kernel("linear_by_strips", linear_by_strips, spec);
}

}  // namespace lanewise::ops
