// The second kernel of split-KV (flash decoding). It rescales each of a row's partials to the
// common row max, sums them, and normalizes. A thread takes one column. The kernel is bound by
// latency, so a thread has the loads of many partials in flight.
//
// Launch: see `merge_splits_kernel` and `merge_pieces_kernel`.

#include <cmath>
#include <functional>
#include <vector>

#include <fmt/format.h>

#include <lanewise/dsl.h>

#include "ops/attention/inputs.h"
#include "ops/attention/output.h"
#include "ops/attention/segments.h"
#include "ops/attention/shares.h"

namespace lanewise::ops {
namespace {

constexpr int partials_in_flight = 16;

/// Declares "partials", "stats" and the outputs.
class Merger {
 public:
  Merger(Kernel& k, const MergeSplitsSpec& spec)
      : in_order_(spec.in_order),
        partials_(k.in("partials", f32, {.rank = 5})),
        stats_(k.in("stats", f32, {.rank = 5, .alignment = 8})),
        output_(k, spec.output),
        column_(to_index(group_id(1) * MergeSplitsSpec::threads + thread_id())) {
    k.threads(MergeSplitsSpec::threads);
  }

  const View& out() const { return output_.view(); }
  Val slots() const { return partials_.extent(0); }

  void start() const {
    let_later_launches_start();
    wait_for_earlier_launches();
    return_if(column_ >= out().extent(3));
  }

  /// Merges row `from` of `count` partials, whose slots `slot_of` gives, into row `to` of the
  /// output.
  void merge(const OutputRow& from, const Val& count, const std::function<Val(const Val&)>& slot_of,
             const OutputRow& to) const {
    Var row_max = Val(-INFINITY);
    Var row_sum = Val(0.f);
    Var acc = Val(0.f);
    const auto set = [&](const Partial& both) {
      row_max = both.stats.row_max;
      row_sum = both.stats.row_sum;
      acc = both.acc;
    };
    for (const Val first : range(0, count, partials_in_flight).unrolled(1)) {
      std::vector<Partial> parts;
      for (int i = 0; i < partials_in_flight; ++i)
        parts.push_back(load(from, slot_of(first + i), first + i < count));
      if (in_order_) {
        for (const Partial& part : parts) set(merged({{row_max, row_sum}, acc}, part));
      } else {
        set(merged_at_once({{row_max, row_sum}, acc}, parts));
      }
    }
    const Val factor = output_.finish(to, {row_max, row_sum}, column_ == 0);
    to.in(out()).store(column_, cast(normalize_merged(acc, factor), out().dtype()));
  }

 private:
  Partial load(const OutputRow& row, const Val& slot, const Val& exists) const {
    const Val pair =
        row.in(stats_[slot])
            .load(0, {.width = 2, .mask = exists, .fallback = pack({Val(-INFINITY), Val(0.f)})});
    // A slot that no segment has filled has only its statistics.
    const Val is_filled = in_order_ ? pair.element(1) != end_of_split : Val(true);
    return {{pair.element(0), select(is_filled, pair.element(1), 0)},
            row.in(partials_[slot]).load(column_, {.mask = exists & is_filled})};
  }

  static Partial merged_at_once(const Partial& so_far, const std::vector<Partial>& parts) {
    std::vector<Val> maxes;
    std::vector<Val> sums;
    std::vector<Val> accs;
    for (const Partial& part : parts) {
      maxes.push_back(part.stats.row_max);
      sums.push_back(part.stats.row_sum);
      accs.push_back(part.acc);
    }
    const Val row_max = max(so_far.stats.row_max, reduce(pack(maxes), Combine::max));
    const Val factors = shifted_exp(pack(maxes), row_max);
    const Val rescale = shifted_exp(so_far.stats.row_max, row_max);
    return {{row_max, fma(so_far.stats.row_sum, rescale, sum(factors * pack(sums)))},
            fma(so_far.acc, rescale, sum(factors * pack(accs)))};
  }

  bool in_order_;
  View partials_;
  View stats_;
  Output output_;
  Val column_;
};

void merge_splits(Kernel& k, const MergeSplitsSpec& s) {
  k.index_type(s.index_type);
  k.variant("in_order", s.in_order);
  const Merger merger(k, s);
  k.describe_launch(fmt::format(
      "partials is [splits, the shape of out]. stats has the same leading axes, and holds each "
      "row's max and sum. Along x, a group for each row of out. Along y, one for each {} columns.",
      MergeSplitsSpec::threads));
  const OutputRow row = OutputRow::numbered(merger.out(), to_index(group_id()));
  merger.start();
  if (s.varlen_queries) return_if(is_outside_packed_queries(k, row.query));
  merger.merge(row, merger.slots(), std::identity(), row);
}

void merge_pieces(Kernel& k, const MergeSplitsSpec& s) {
  k.index_type(s.index_type);
  const Merger merger(k, s);
  const View cut = k.in("cuts", i32, {.rank = 2})[group_id()];
  const Val gqa_group = k.scalar("gqa_group", i32);
  k.describe_launch(fmt::format(
      "partials is [2 * shares, 1, 1, rows of a block, columns]. stats has the same leading axes. "
      "Along x, a group for each share. Along y, one for each {} columns. Along z, one for each "
      "row of a block.",
      MergeSplitsSpec::threads));
  const Val row = group_id(2);
  const Val query = row / gqa_group;
  merger.start();
  const Val fields = cut.load(0, {.width = KvCut::columns, .aligned = false});
  return_if(row >= fields.element(KvCut::rows));
  merger.merge({Val(0), Val(0), row}, fields.element(KvCut::pieces),
               [](const Val& number) { return slot_of_piece(group_id() + number, number == 0); },
               {fields.element(KvCut::batch), fields.element(KvCut::head) + row - query * gqa_group,
                fields.element(KvCut::query) + query});
}

}  // namespace

KernelDef merge_splits_kernel(const MergeSplitsSpec& spec) {
  return define_kernel("attention_merge_splits", merge_splits, spec);
}

KernelDef merge_pieces_kernel(const MergeSplitsSpec& spec) {
  return define_kernel("attention_merge_pieces", merge_pieces, spec);
}

}  // namespace lanewise::ops
