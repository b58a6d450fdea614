// FlashAttention (Dao and others, versions 1 to 3). A group takes a block of query rows, and keeps
// their scores in registers. For each KV tile it computes S = Q K^T, turns S into probabilities P
// with an online softmax, rescales the accumulator, and adds P V to it.
//
// On a GPU, a pipeline stage holds K of tile i and V of tile i - 1. The P V of one tile thus runs
// asynchronously (WGMMA) during the softmax of the next, as in FlashAttention-3. On a CPU, a stage
// holds K and V of the same tile, and the softmax restarts with each segment; see segments.h.
//
// All variants of attention enter through three parts. A `KvSource` says where a key lies,
// `Scoring` changes the scores, and `Masks` hide keys and decide which tiles are on the `TileList`.
//
// Launch: along x, a group per query block of each (sequence, KV head). y is the split with
// split-KV, and z the slice of value columns.

#include <cmath>
#include <functional>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include <lanewise/dsl.h>
#include <lanewise/tile/product.h>

#include "ops/attention/scoring.h"
#include "ops/attention/segments.h"
#include "ops/attention/softmax.h"
#include "ops/attention/tile_list.h"

namespace lanewise::ops {
namespace {

/// What split-KV leaves for the merge kernel: the unnormalized accumulators, and each row's max and
/// sum. There is one partial per split, or on a CPU one per segment.
struct SplitKvPartials {
  explicit SplitKvPartials(Kernel& k)
      : acc(k.out("partials", f32, {.rank = 5, .alignment = 16})),
        stats(k.out("stats", f32, {.rank = 5, .alignment = 8})) {}

  View acc;
  View stats;
};

using StatsOfRow = std::function<SoftmaxStats(const HeldRow&)>;

/// The tile scheduler. With a causal mask the last query blocks see the most keys, so they start
/// first. The (sequence, KV head) pairs are taken `section` at a time, which is few enough for
/// their K and V to stay in the L2 cache.
QueryBlock::Place schedule(Kernel& k, const AttentionSpec& spec, const View& keys) {
  const Val blocks = k.scalar("blocks", i32);
  const Val section = k.scalar("section", i32);
  const Val sequences = k.scalar("sequences", i32);
  const Val round = group_id() / section;
  const Val first_pair = round / blocks * section;
  const Val pair = first_pair + group_id() - round * section;
  const Val kv_heads = cast(keys.extent(1), i32);
  const QueryBlock::Place place{pair / kv_heads, pair % kv_heads, blocks - 1 - round % blocks};
  if (spec.triggers_pdl_early) let_later_launches_start();
  wait_for_earlier_launches();
  return_if(place.sequence >= sequences);
  return place;
}

class Attention {
 public:
  Attention(Kernel& k, const AttentionSpec& spec)
      : s_(spec),
        crew_(spec.pipeline.crew),
        dtype_(spec.form.q.dtype),
        inputs_(k, spec.form),
        pipeline_(spec.pipeline),
        key_tile_(
            pipeline_.tile("key_tile", {dtype_, Side::right, spec.keys, spec.padded_head_size})),
        value_tile_(
            pipeline_.tile("value_tile", {dtype_, Side::right, spec.columns, spec.keys, true})),
        block_(k, spec, inputs_, schedule(k, spec, inputs_.k)),
        tiles_(k, spec, block_),
        scoring_(k, spec.form.scores, block_.source()),
        first_column_(group_id(2) * spec.columns) {}

  void run(Kernel& k) {
    block_.source().check_pages(block_.keys());
    if (!k.variant("q_in_registers", s_.q_in_registers)) {
      query_tile_.emplace("query_tile", crew_,
                          TileShape{dtype_, Side::left, s_.rows, s_.padded_head_size});
      query_tile_->load({[&](const Val& row) {
                           return SourceRow{block_.output_row(row).in(inputs_.q),
                                            row < block_.rows()};
                         },
                         Val(0)});
      finish_loads(crew_);
    }
    const Val steps = k.variant("segments", s_.has_segments())
                          ? tiles_.steps()
                          : select(tiles_.steps() > 0, tiles_.steps() + 1, 0);
    pipeline_.run([&] {
      pipeline_.job(
          steps, [&](const Val& step, const Stage& stage) { fetch(step, stage); },
          [&] { s_.has_segments() ? compute_in_segments(k) : compute(k); });
    });
  }

 private:
  void load(const Stage& stage, KvPart part, const Val& step) const {
    const StagedTile& tile = part == KvPart::keys ? key_tile_ : value_tile_;
    const Val column = part == KvPart::keys ? Val(0) : first_column_;
    const Val first = tiles_[step].first_key;
    if (s_.pipeline.boxes)
      return stage.load(tile, block_.source().corner(part, first, column), {.cache = s_.cache});
    stage.load(tile, {[&](const Val& row) { return block_.row_of(part, first + row); }, column});
  }

  void fetch(const Val& step, const Stage& stage) const {
    if (s_.has_segments()) {
      load(stage, KvPart::keys, step);
      return load(stage, KvPart::values, step);
    }
    when(step < tiles_.steps(), [&] { load(stage, KvPart::keys, step); });
    when(step > 0, [&] { load(stage, KvPart::values, step - 1); });
  }

  /// Turns a tile's Q K^T into scores. A masked score is -infinity.
  void score(Fragments& scores, const KvTile& tile) const {
    const Val columns = scores.held().indices();
    const Keys keys{tile.first_key + columns.element(0), columns - columns.element(0),
                    crew_.is_wide() ? s_.keys : 1};
    if (!scoring_.is_identity()) {
      scores.for_each_row([&](const HeldRow& row) {
        const ScoreFunction function =
            crew_.is_wide() ? scoring_.of(block_.query_of(row.index)) : score_functions_[row.slot];
        scores.set(row, function(scores.get(row), keys));
      });
    }
    when(tile.needs_mask, [&] {
      scores.for_each_row([&](const HeldRow& row) {
        const Val is_seen = block_.masks().shows(block_.query_of(row.index), keys);
        scores.set(row, select(is_seen, scores.get(row), -INFINITY));
      });
    });
  }

  LeftFactor load_queries(std::optional<Fragments>& held) const {
    if (query_tile_) return *query_tile_;
    Fragments& queries =
        held.emplace(crew_, s_.rows, s_.padded_head_size, crew_.factor_dtype(dtype_));
    queries.for_each_row([&](const HeldRow& row) {
      const Val values = queries.held().load(block_.output_row(row.index).in(inputs_.q), 0,
                                             row.index < block_.rows());
      queries.set(row, cast(values, queries.dtype()));
    });
    return queries;
  }

  /// The GPU's main loop. Its first step has only Q K^T, and its last only P V.
  void compute(Kernel& k) {
    std::optional<Fragments> held_queries;
    const LeftFactor queries = load_queries(held_queries);
    Fragments scores(crew_, s_.rows, s_.keys);
    Fragments probs(crew_, s_.rows, s_.keys, crew_.factor_dtype(dtype_));
    Fragments acc(crew_, s_.rows, s_.columns);
    for (Fragments* matrix : {&scores, &probs, &acc}) matrix->limit_rows(block_.rows());
    OnlineSoftmax softmax(scores, scoring_.late_scale());
    scores.for_each_row([&](const HeldRow& row) {
      score_functions_.push_back(scoring_.of(block_.query_of(row.index)));
    });

    const auto softmax_step = [&](const KvTile& tile) {
      score(scores, tile);
      softmax.add(scores);
    };
    const auto convert_probs = [&] {
      probs.for_each_row(
          [&](const HeldRow& row) { probs.set(row, cast(scores.get(row), probs.dtype())); });
    };

    when(tiles_.steps() > 0, [&] {
      const KvTile first = tiles_[Val(0)];
      pipeline_.step([&](const Stage& stage) {
        set_product(scores, queries, stage[key_tile_]);
        finish_products(scores);
      });
      softmax_step(first);
      convert_probs();
      for (const Val step : range(1, tiles_.steps()).unrolled(1)) {
        const KvTile tile = tiles_[step];
        pipeline_.step([&](const Stage& stage) {
          set_product(scores, queries, stage[key_tile_]);
          add_product(acc, probs, stage[value_tile_]);
          finish_products(scores, 1);  // Waits for Q K^T, and leaves P V in flight.
          softmax_step(tile);
          pipeline_.await_next_step();
          finish_products(acc);
        });
        softmax.rescale(acc);
        convert_probs();
      }
      pipeline_.step([&](const Stage& stage) {
        add_product(acc, probs, stage[value_tile_]);
        finish_products(acc);
      });
    });
    if (!s_.triggers_pdl_early) let_later_launches_start();
    const auto stats_of = [&](const HeldRow& row) { return softmax.stats(acc, row); };
    if (!k.variant("split_kv", s_.split_kv)) return store(k, acc, stats_of);
    store_partial(SplitKvPartials(k), group_id(1), acc, stats_of);
  }

  /// The CPU's main loop. With split-KV it stores each segment, and otherwise merges them.
  void compute_in_segments(Kernel& k) {
    std::optional<Fragments> held_queries;
    const LeftFactor queries = load_queries(held_queries);
    Fragments scores(crew_, s_.rows, s_.keys);
    Fragments acc(crew_, s_.rows, s_.columns);
    for (Fragments* matrix : {&scores, &acc}) matrix->limit_rows(block_.rows());
    Var steps_done = Val(0);
    const auto steps_of = [&](const Val& segment) {
      const Interval steps = tiles_.steps_of(segment, steps_done);
      steps_done = steps.end;
      return steps;
    };

    if (k.variant("split_kv", s_.split_kv)) {
      const SplitKvPartials partials(k);
      const Val room = cast(partials.acc.extent(0), i32) / group_count(1);
      for (const Val segment : range(min(block_.segments() + 1, room)).unrolled(1)) {
        const OnlineSoftmax softmax = compute_segment(steps_of(segment), queries, scores, acc);
        store_partial(partials, group_id(1) * room + segment, acc, [&](const HeldRow& row) {
          const auto [row_max, row_sum] = softmax.stats(acc, row);
          return SoftmaxStats{row_max, select(segment < block_.segments(), row_sum, end_of_split)};
        });
      }
      return;
    }
    MergedSegments all(acc);
    for (const Val segment : range(block_.segments()).unrolled(1)) {
      const Interval steps = steps_of(segment);
      when(s_.lists_tiles ? steps.size() > 0 : Val(true), [&] {
        const OnlineSoftmax softmax = compute_segment(steps, queries, scores, acc);
        acc.for_each_row(
            [&](const HeldRow& row) { all.add(row, softmax.stats(acc, row), acc.get(row)); });
      });
    }
    store(k, all.acc(), [&](const HeldRow& row) { return all.stats(row); });
  }

  /// Overwrites `acc` with the attention over one of the group's segments, not yet normalized.
  OnlineSoftmax compute_segment(const Interval& steps, const LeftFactor& queries, Fragments& scores,
                                Fragments& acc) {
    OnlineSoftmax softmax(scores, scoring_.late_scale());
    acc.for_each_row([&](const HeldRow& row) { acc.set(row, 0); });
    for (const Val step : range(steps.first, steps.end).unrolled(1)) {
      const KvTile tile = tiles_[step];
      pipeline_.step([&](const Stage& stage) {
        scores.limit_columns(block_.keys().end - tile.first_key);
        set_product(scores, queries, stage[key_tile_]);
        score(scores, tile);
        softmax.add(scores);
        softmax.rescale(acc);
        add_product(acc, scores, stage[value_tile_]);
      });
    }
    return softmax;
  }

  void store(Kernel& k, const Fragments& acc, const StatsOfRow& stats_of) const {
    const Output output(k, s_.form.output);
    acc.for_each_row([&](const HeldRow& row) {
      const OutputRow place = block_.output_row(row.index);
      const Val exists = row.index < block_.rows();
      const Val leads = exists & acc.leads_row() & (first_column_ == 0);
      const Val factor = output.finish(place, stats_of(row), leads);
      const Val result =
          s_.has_segments() ? normalize_merged(acc.get(row), factor) : acc.get(row) * factor;
      acc.held().store(place.in(output.view()), first_column_, cast(result, dtype_), exists);
    });
  }

  void store_partial(const SplitKvPartials& partials, const Val& number, const Fragments& acc,
                     const StatsOfRow& stats_of) const {
    acc.for_each_row([&](const HeldRow& row) {
      const OutputRow place = block_.output_row(row.index);
      const Val exists = row.index < block_.rows();
      const SoftmaxStats own = stats_of(row);
      place.in(partials.stats[number])
          .store(0, pack({own.row_max, own.row_sum}),
                 {.mask = exists & acc.leads_row() & (first_column_ == 0)});
      acc.held().store(place.in(partials.acc[number]), first_column_, acc.get(row), exists);
    });
  }

  const AttentionSpec& s_;
  Crew crew_;
  DType dtype_;
  AttentionInputs inputs_;
  Pipeline pipeline_;
  StagedTile key_tile_;
  StagedTile value_tile_;
  std::optional<SharedTile> query_tile_;
  QueryBlock block_;
  TileList tiles_;
  Scoring scoring_;
  /// On a GPU, those of the thread's rows, which are set up before the main loop.
  std::vector<ScoreFunction> score_functions_;
  Val first_column_;
};

void attention(Kernel& k, const AttentionSpec& spec) {
  k.index_type(spec.form.index_type);
  k.describe_launch(fmt::format(
      "Views are [sequences, heads, length, head size], with {0} query heads per KV head and head "
      "sizes up to {1}. blocks is ceil({0} * queries / {2}). section is how many (sequence, KV "
      "head) pairs are scheduled together to share the L2 cache, from 1. Along x, blocks groups "
      "for each pair, with the pairs rounded up to whole sections. Along y, one for each split of "
      "the keys. Along z, one for each {3} columns of v.",
      spec.form.gqa_group, spec.padded_head_size, spec.rows, spec.columns));
  Attention(k, spec).run(k);
}

}  // namespace

KernelDef attention_kernel(const AttentionSpec& spec) {
  return define_kernel("attention", attention, spec);
}

}  // namespace lanewise::ops
