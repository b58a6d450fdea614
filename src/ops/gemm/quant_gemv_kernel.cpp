// Quantized GEMV: a strip of 16 weight rows times a few tokens. Each element of a thread's vectors
// is one weight row, so no horizontal add is needed, and one broadcast word of activations serves
// all rows. With int8 activations the inner product is `dot4` (DP4A or VNNI). Otherwise the weights
// are dequantized to f32.
//
// On a CPU, one thread takes the whole strip and loops over blocks of tokens, for any M. On a GPU,
// each thread takes four rows, and the threads spread along K. Their first weight loads are issued
// before the wait for earlier launches (PDL), so they overlap the previous kernel's tail.
//
// Launch: along x, a group per strip. See `Rows` for y, and `Tokens` for z.

#include <deque>

#include <fmt/format.h>

#include <lanewise/dsl.h>

#include "base/arithmetic.h"
#include "ops/gemm/int8_activations.h"
#include "ops/gemm/loaders.h"
#include "ops/weights/packed_view.h"

namespace lanewise::ops::gemm {
namespace {

/// The codes and scales of one unit of K, for a thread's rows.
struct Unit {
  Unit(const PackedView& weights, const PackedRows& rows, const Val& wanted)
      : number(min(wanted, weights.units() - 1)),
        shares(rows.load_shares(weights.place_of(wanted))),
        scalings(rows.load_scalings(weights.place_of(wanted))) {}

  Val number;
  std::vector<Share> shares;
  std::vector<Scaling> scalings;
};

/// Takes an exact integer dot product over the weights that share a scale, and then scales it:
///
///     acc += scale * x_scale * (dot(codes, x) - zero * sum(x)) + offset * x_scale * sum(x)
Val accumulate_int8(const Val& acc, const Unit& unit, int zero, const Q8Unit& x) {
  const int width = acc.width();
  const bool has_halves = unit.scalings.size() == 2;
  Var total = acc;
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

Val accumulate_floats(const Val& acc, const Unit& unit, const View& x) {
  // A CPU loads x element by element, because it can broadcast one to a vector as part of the load.
  const int run = Kernel::current().target().simt ? unit_size : 1;
  std::vector<Val> runs;
  for (int i = 0; i < unit_size; i += run)
    runs.push_back(cast(x.load(unit.number * unit_size + i, {.width = run}), f32));
  Var of_unit = splat(0.f, acc.width());
  for (int share = 0; share < unit_shares; ++share) {
    const std::vector<Val> weights = unit.shares[share].weights(unit.scalings);
    for (int i = 0; i < share_size; ++i) {
      const int column = column_of(share, i);
      of_unit = fma(weights[i], runs[column / run].element(column % run), of_unit);
    }
  }
  return acc + of_unit;
}

class QuantGemvLoop {
 public:
  QuantGemvLoop(Kernel& k, const Spec& p, const QuantGemv& spec)
      : p_(p),
        s_(spec),
        weights_(k, p.format.value()),
        source_(s_.quantization == Quantization::separate
                    ? k.in("x_q8", i32, {.rank = 2, .alignment = 16})
                    : k.in("x", p.a.form.dtype, p.a.form.spec(p.a.rank))),
        epilogue_(k, p.epilogue),
        norm_(NormPrologue::declare(k, p.norm)) {
    if (s_.quantization == Quantization::fused) x_q8_.emplace(k.dynamic_shared("x_q8", i32));
  }

  void run_single_thread() const {
    wait_for_earlier_launches();
    const Tokens tokens = find_tokens();
    tokens.for_each_block(s_.tokens, [&](const Val& block) {
      for (const Val skipped : range(0, strip_rows, s_.width).unrolled(1)) {
        const Val first = first_row() + to_index(skipped);
        const PackedRows rows = weights_.rows(tokens.matrix, first, s_.width);
        const std::vector<View> sources = source_rows(tokens, block);
        std::deque<Var> acc = zeros();
        for (const Val number : range(weights_.units())) {
          if (s_.strips_ahead > 0) later_rows(tokens).prefetch_unit(number);
          const Unit unit(weights_, rows, number);
          for (int i = 0; i < s_.tokens; ++i) acc[i] = add(acc[i], unit, sources[i], i);
        }
        const GemmEpilogue::Loaded shared = epilogue_.preload(site(tokens, block, first), true);
        for (int i = 0; i < s_.tokens; ++i) {
          when(tokens.exists(block + i),
               [&] { epilogue_.finish(site(tokens, block + i, first), acc[i], shared); });
        }
      }
    });
  }

  void run_simt() const {
    // With MoE the previous kernel chooses the matrix, so the weight loads cannot precede the wait.
    const bool knows_matrix = p_.rows == Rows::all;
    if (!knows_matrix) wait_for_earlier_launches();
    const Tokens tokens = find_tokens();
    const Val first = first_row() + to_index(thread_id() % across() * s_.width);
    const PackedRows rows = weights_.rows(tokens.matrix, first, s_.width, s_.cache);
    const int chunk = along() * s_.in_flight;
    const std::vector<Unit> early = load_chunk(rows, to_index(0));
    if (knows_matrix) wait_for_earlier_launches();

    const std::vector<View> sources = source_rows(tokens, tokens.first);
    const Val token = tokens.first + to_index(thread_id() / across());
    const Val stores = (thread_id() < s_.tokens * across()) & tokens.exists(token);
    const VectorSite own = site(tokens, token, first);
    const GemmEpilogue::Loaded operands = epilogue_.preload(own.only_if(stores));
    const std::optional<View> squares = x_q8_ ? quantize_into_shared(sources) : std::nullopt;
    std::deque<Var> acc = zeros();
    accumulate_chunk(acc, early, to_index(0), sources);
    for (const Val start : range(chunk, weights_.units(), chunk).unrolled(1))
      accumulate_chunk(acc, load_chunk(rows, start), start, sources);

    const Val totals = sum_over_threads(acc);
    when(stores, [&] {
      if (!squares) return epilogue_.finish(own, totals, operands);
      const Val all_squares = sum(squares->load(0, {.width = subgroups()}));
      epilogue_.finish(own, norm_->normalize(totals, all_squares), operands);
    });
  }

 private:
  /// The group's threads form a grid: `across` the strip's rows, and `along` K.
  int across() const { return strip_rows / s_.width; }
  int along() const { return s_.threads / across(); }
  int subgroups() const { return s_.threads / subgroup_size; }

  static Val first_row() { return to_index(group_id()) * strip_rows; }

  Tokens find_tokens() const {
    return Tokens::of_this_group(Kernel::current(), p_, weights_.matrices(),
                                 epilogue_.out().row_count());
  }

  VectorSite site(const Tokens& tokens, const Val& token, const Val& first) const {
    return epilogue_.site(tokens.out_row(token), first, s_.width, tokens.matrix);
  }

  PackedRows later_rows(const Tokens& tokens) const {
    const Val strip = min(to_index(group_id()) + s_.strips_ahead, weights_.strips() - 1);
    return weights_.rows(tokens.matrix, strip * strip_rows, strip_rows);
  }

  std::deque<Var> zeros() const {
    std::deque<Var> acc;
    for (int i = 0; i < s_.tokens; ++i) acc.emplace_back(splat(0.f, s_.width));
    return acc;
  }

  std::vector<View> source_rows(const Tokens& tokens, const Val& block) const {
    std::vector<View> rows;
    for (int i = 0; i < s_.tokens; ++i) rows.push_back(source_.row(tokens.x_row(block + i)));
    return rows;
  }

  /// Quantizes x into shared memory. With a fused norm, it also gives a shared array of each
  /// subgroup's sum of x^2, which is valid after the next barrier.
  std::optional<View> quantize_into_shared(const std::vector<View>& sources) const {
    Var own_squares = Val(0.f);
    for (const Val unit : range(to_index(thread_id()), weights_.units(), s_.threads).unrolled(1)) {
      for (int i = 0; i < s_.tokens; ++i) {
        const Val x = load_unit(sources[i], unit);
        const Val weighed =
            norm_ ? NormPrologue::weigh(x, load_unit(norm_->weight, unit), own_squares) : x;
        x_q8_->store((i * weights_.units() + unit) * q8_unit_words, quantize_unit(weighed));
      }
    }
    barrier();
    if (!norm_) return std::nullopt;
    View squares = Kernel::current().shared("squares", f32, {round_up(subgroups(), 4)});
    squares.store(subgroup_id(), subgroup_reduce(own_squares, Combine::add),
                  {.mask = lane_id() == 0});
    return squares;
  }

  Val add(const Val& acc, const Unit& unit, const View& source, int token) const {
    if (s_.quantization == Quantization::none) return accumulate_floats(acc, unit, source);
    return accumulate_int8(acc, unit, weights_.zero(),
                           x_q8_ ? Q8Unit(*x_q8_, token * weights_.units() + unit.number)
                                 : Q8Unit(source, unit.number));
  }

  Val unit_in_chunk(const Val& start, int number) const {
    return start + to_index(thread_id() / across() + number * along());
  }

  std::vector<Unit> load_chunk(const PackedRows& rows, const Val& start) const {
    std::vector<Unit> units;
    for (int i = 0; i < s_.in_flight; ++i)
      units.emplace_back(weights_, rows, unit_in_chunk(start, i));
    return units;
  }

  void accumulate_chunk(std::deque<Var>& acc, const std::vector<Unit>& units, const Val& start,
                        const std::vector<View>& sources) const {
    for (int number = 0; number < s_.in_flight; ++number) {
      const Val exists = unit_in_chunk(start, number) < weights_.units();
      for (int i = 0; i < s_.tokens; ++i)
        acc[i] = select(exists, add(acc[i], units[number], sources[i], i), acc[i]);
    }
  }

  /// Reduces along K, by shuffles and then through shared memory. Thread t gets the totals of its
  /// own rows for the token t / across().
  Val sum_over_threads(std::deque<Var>& acc) const {
    const int all = s_.tokens * strip_rows;
    const View partials = Kernel::current().shared("partials", f32, {subgroups(), all});
    for (int i = 0; i < s_.tokens; ++i) {
      for (int distance = across(); distance < subgroup_size; distance *= 2)
        acc[i] += shuffle_xor(acc[i], distance);
      partials[subgroup_id()].store(i * strip_rows + lane_id() * s_.width, acc[i],
                                    {.mask = lane_id() < across()});
    }
    barrier();
    Var totals = splat(0.f, s_.width);
    for (int i = 0; i < subgroups(); ++i)
      totals += partials[i].load(thread_id() * s_.width % all, {.width = s_.width});
    return totals;
  }

  const Spec& p_;
  const QuantGemv& s_;
  PackedView weights_;
  View source_;
  GemmEpilogue epilogue_;
  std::optional<NormPrologue> norm_;
  std::optional<View> x_q8_;
};

}  // namespace

void QuantGemv::trace(Kernel& k, const Spec& p) const {
  k.threads(threads);
  const QuantGemvLoop loop(k, p, *this);
  k.describe_launch(
      fmt::format("Along x, a group for each 16 rows of the weights, for {} tokens{}.", tokens,
                  threads == 1 ? " at a time" : " or fewer"));
  if (k.variant("fused_quantization", quantization == Quantization::fused)) {
    k.describe_launch(fmt::format(
        "The dynamic shared array has {} i32 for each 32 of K of each token.", q8_unit_words));
  }
  k.variant("int8", quantization != Quantization::none);
  k.variant("indexed", p.rows == Rows::moe_indexed);
  let_later_launches_start();
  if (k.variant("single_thread", threads == 1)) return loop.run_single_thread();
  loop.run_simt();
}

}  // namespace lanewise::ops::gemm
